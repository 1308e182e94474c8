import pytest
import torch

import viewsel
from viewsel.segmentation.inputs import CHANNELS
from viewsel.segmentation.networks import SegmentationNetwork
from viewsel.segmentation.predictor import decode_labels
from viewsel.segmentation.settings import Train
from viewsel.training.backbones import create_backbone


@pytest.mark.parametrize(
    ("backbone", "inputs"),
    [
        ("small", "hha"),
        ("test_resnet", "rgbd"),
        ("test_convnext", "depth"),
        ("test_vit", "rgb"),
        ("swin_tiny_patch4_window7_224", "rgb"),
    ],
)
def test_output_stride_is_4_for_every_backbone(backbone, inputs):
    network = SegmentationNetwork(Train(backbone=backbone, inputs=inputs).model_config, "abc")
    assert network(torch.zeros(1, 40, 56, len(CHANNELS[inputs]), dtype=torch.uint8)).shape == (1, 3, 10, 14)


@pytest.mark.parametrize("backbone", ["test_resnet", "test_convnext", "test_vit"])
def test_rgbd_stem_keeps_pretrained_rgb_filters(backbone, tmp_path):
    torch.save(create_backbone(backbone, pretrained=False).state_dict(), weights := tmp_path / "weights.bin")
    rgb_backbone, rgbd_backbone = (
        SegmentationNetwork(
            Train(backbone=backbone, inputs=inputs).model_config, "ab", weights=weights
        ).backbone.eval()
        for inputs in ("rgb", "rgbd")
    )
    image = torch.randn(
        1, len(CHANNELS["rgbd"]), 64, 64, generator=torch.Generator().manual_seed(0), requires_grad=True
    )
    features = rgbd_backbone(image)
    torch.testing.assert_close(features, rgb_backbone(image[:, :3]), atol=1e-4, rtol=1e-4)
    features[-1].square().sum().backward()
    [stem] = [
        parameter for parameter in rgbd_backbone.parameters() if parameter.shape[1:2] == image.shape[1:2]
    ]
    assert stem.grad[:, 3:].any()


def test_paper_preset_is_fcn32s():
    train = viewsel.configure("train=paper").job.train
    assert (train.build_schedule("pretrain", 20_000).steps, train.build_schedule("finetune", 795).steps) == (
        100_000,
    ) * 2
    with torch.device("meta"):
        network = SegmentationNetwork(train.model_config, range(40))
        scores = network(torch.zeros(1, 424, 560, 3, dtype=torch.uint8))
    assert scores.shape == (1, 40, 424, 560)
    # VGG-16's published parameter count, with 40 outputs instead of 1,000.
    assert sum(parameter.numel() for parameter in network.parameters()) == 138_357_544 - 4097 * (1000 - 40)


def test_defaults_equal_quick_preset():
    assert viewsel.configure("train=quick").job.train == Train()


def test_set_classes_keeps_weights_of_matching_names():
    network = SegmentationNetwork(Train().model_config, ["wall", "TV", "bed"])
    network.classifier.bias.data = torch.tensor([1.0, 2, 3])
    network.set_classes(["bed", "robot", "television"])
    assert network.classifier.bias.tolist() == [3, 0, 2]


def test_chunked_label_decoding_equals_unchunked(monkeypatch):
    scores = torch.randn(5, 6, 8, generator=torch.Generator().manual_seed(0))
    expected = torch.nn.functional.interpolate(scores[None], (30, 40), mode="bilinear")[0].argmax(0) + 1
    monkeypatch.setattr("viewsel.segmentation.predictor._MAX_UPSAMPLED_SCORES", 2 * 30 * 40)
    assert decode_labels(scores, 30, 40).tolist() == expected.tolist()
