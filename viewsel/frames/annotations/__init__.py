"""Labels in the formats of annotation tools: COCO, LabelMe, YOLO, and the masks of CVAT."""
