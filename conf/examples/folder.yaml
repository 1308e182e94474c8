# A directory of frames with label images or an annotation tool's export. Values other than null override its
# dataset.yaml. With a camera and classes, path may be omitted.
_target_: viewsel.prior.examples.ExampleFolder
path: ???
annotations: null      # in path: a COCO .json, a directory of LabelMe files, YOLO's data.yaml or CVAT's labelmap.txt
unannotated: null      # class of the pixels that annotations omit, or unlabelled; null decides from the gaps
keep_empty: null       # true: a listed image without annotations shows only the background
# A ROS or RealSense calibration (examples.camera=FILE), a field of view in degrees, or intrinsics in pixels.
camera: {file: null, fov_deg: null, width: null, height: null, fx: null, fy: null, cx: null, cy: null}
rectified: null        # true: the lens distortion is already removed from the images
cropped: null          # true allows a principal point far from the centre
depth: {kind: null, metres_per_unit: null}
classes: null          # nyu40, nyu13, sunrgbd37, a list of names for ids 1, 2, ..., or a .csv file of id,name
first_id: null         # id of the first class of a list, if it is not 1
colours: null          # for colour-coded labels: {name:[r,g,b]}, or a .csv file of name,r,g,b
unlabelled: null
background: null       # class assigned to scene objects that match no other class
floor: null            # class from which heights are measured
depth_prior_m: null    # depth ranges of classes without depth, such as {chair:[1,3]}
check_geometry: null   # false skips the checks of depth and labels against geometry
credit: null
use_depth: true
only: "*"              # glob pattern that selects frames by name
