import numpy as np
import pytest
import torch
from PIL import Image

import viewsel
from tests.orientation.samples import CHAIR, decode_pixels, render_views
from viewsel import UserError
from viewsel.orientation.meshes import normalize_mesh
from viewsel.orientation.metrics import compute_error_deg
from viewsel.orientation.network import OrientationNet
from viewsel.orientation.objectives import AZIMUTH_OUTPUT_COUNTS, compute_loss, decode_outputs
from viewsel.orientation.predictor import OrientationPredictor, load_orienter
from viewsel.orientation.settings import CropSettings, NetworkSettings, Orient, TrainingSettings
from viewsel.orientation.training import _quantise_tokens, build_network, train_orientation_model
from viewsel.scenes.storey import Model
from viewsel.training.tensor_files import load_tensors, save_tensors

CROP_SETTINGS = CropSettings(32, 0, colour=False)


class ChairViews:
    """Renders of the test chair without its post, so that the chair is mirror-symmetric."""

    def __init__(self, count, seed):
        mesh = normalize_mesh(Model(CHAIR.vertices, CHAIR.triangles[:24]), "z", "y")
        plain_background = "orient.synthesis={clutter:0,plain_grey:1,slack:0,elevation_deg:[15,60]}"
        renders = render_views(
            mesh, count, "orient=dataaug", plain_background, "orient.framing.size=32", seed=seed
        )
        self.images = np.stack([decode_pixels(render) for render in renders])[..., None].repeat(3, axis=3)
        self.angles_deg = np.array([(render.azimuth_deg, render.elevation_deg) for render in renders])

    def __len__(self):
        return len(self.images)

    def load_pixels(self, indices):
        return self.images[indices]


@pytest.fixture(scope="module")
def predictor():
    network_settings = NetworkSettings("test_resnet", pretrained=False, depth=1, opened=9, head="dense")
    return train_orientation_model(
        ChairViews(1500, 0), network_settings, CROP_SETTINGS, TrainingSettings(5, 32, 2e-3, 1, 0.05)
    )


@pytest.mark.slow
def test_model_predicts_both_angles_of_unseen_views(predictor):
    views = ChairViews(100, 1)
    estimates = predictor.predict_crops(views)
    assert np.median(compute_error_deg(estimates.azimuth_deg, views.angles_deg[:, 0])) < 12
    assert np.median(abs(estimates.elevation_deg - views.angles_deg[:, 1])) < 7


def test_mirror_image_gets_mirrored_azimuth(predictor):
    for pixels in ChairViews(5, 2).images:
        original, mirrored = predictor.predict(pixels), predictor.predict(pixels[:, ::-1])
        assert compute_error_deg(original.azimuth_deg, -mirrored.azimuth_deg) <= 0.5
        assert original.elevation_deg == pytest.approx(mirrored.elevation_deg, abs=1e-3)


def test_loaded_model_gives_same_predictions_for_boxes_in_larger_photo(predictor, tmp_path):
    predictor.save(tmp_path / "orienter.safetensors")
    images, loaded = ChairViews(3, 3).images, load_orienter(tmp_path)
    orientations = loaded.predict_boxes(
        Image.fromarray(np.hstack(images)), np.arange(3)[:, None] * (32, 0, 32, 0) + (0, 0, 32, 32)
    )
    assert [result.azimuth_deg for result in orientations] == [
        predictor.predict(image).azimuth_deg for image in images
    ]
    assert loaded.predict_boxes(images[0], np.empty((0, 4))) == []


def test_invalid_model_file_is_rejected(predictor, tmp_path):
    torch.save({}, path := tmp_path / "model.pt")
    with pytest.raises(UserError, match="not a"):
        load_orienter(path)
    predictor.save(path)
    tensors, metadata = load_tensors(path, "orienter")
    save_tensors(path, "orienter", tensors, metadata | {"network": {"backbone": "hf-hub:someone/model"}})
    with pytest.raises(UserError, match="do not match its metadata"):
        load_orienter(path)


@pytest.mark.parametrize("loss", AZIMUTH_OUTPUT_COUNTS)
def test_outputs_that_minimise_each_loss_decode_to_targets(loss):
    network_settings, targets = NetworkSettings(loss=loss), torch.tensor([[358, 20], [46, -5], [200, np.nan]])
    outputs = torch.zeros(3, AZIMUTH_OUTPUT_COUNTS[loss] + 1, requires_grad=True)
    optimizer = torch.optim.Adam([outputs], 0.05)
    for _ in range(200):
        optimizer.zero_grad()
        compute_loss(network_settings, outputs, targets).backward()
        optimizer.step()
    azimuth, elevation, _ = decode_outputs(network_settings, outputs.detach().double().numpy()[None])
    assert (
        compute_error_deg(azimuth, np.array([0, 45, 202.5] if loss == "classes" else [358, 46, 200])).max()
        < 1.5
    )
    np.testing.assert_allclose(elevation, [20, -5, 0], atol=0.5)


def test_decoding_prefers_broad_mode_over_higher_narrow_peak():
    probabilities = np.full(72, 1e-6)
    probabilities[36], probabilities[np.arange(-3, 4)] = 0.3, 0.1
    azimuth, _, confidence = decode_outputs(
        NetworkSettings(), np.append(np.log(probabilities), 0)[None, None]
    )
    assert compute_error_deg(azimuth[0], 0) < 1 and confidence[0] == pytest.approx(0.7, abs=1e-3)


@pytest.mark.parametrize(
    ("backbone", "depth", "trainable_blocks", "expected"),
    [
        ("resnet18", 1, 0, set()),
        ("resnet18", 1, 2, {"layer3", "layer4"}),
        ("resnet18", 0.75, 1, {"layer3"}),
        ("vit_tiny_patch16_224", 1, 1, {"blocks.11", "norm"}),
        ("vit_tiny_patch16_224", 0.75, 1, {"blocks.8"}),
    ],
)
def test_only_selected_top_blocks_are_trainable(backbone, depth, trainable_blocks, expected):
    model = OrientationNet(NetworkSettings(backbone, depth=depth, opened=trainable_blocks), 32).train()
    names = [
        name.split(".") for name, parameter in model.backbone.named_parameters() if parameter.requires_grad
    ]
    assert {".".join(name[: 1 + (name[0] == "blocks")]) for name in names} == expected
    assert not model.backbone.training and model.head.training


def test_large_feature_map_uses_fused_attention():
    assert OrientationNet(NetworkSettings("test_resnet", depth=0.1), 112).head.blocks[0].attn.fused_attn


def test_defaults_equal_quick_preset():
    assert viewsel.configure("orient=quick").job.orient == Orient()


def test_frozen_backbone_processes_each_crop_once_and_is_unchanged(monkeypatch):
    views, network_settings, training_settings = (
        ChairViews(40, 0),
        NetworkSettings("test_resnet", pretrained=False),
        TrainingSettings(3, 8),
    )
    requested_indices = []
    monkeypatch.setattr(
        views, "load_pixels", lambda indices: requested_indices.extend(indices) or views.images[indices]
    )
    initial_model, trained_model = (
        build_network(network_settings, CROP_SETTINGS, training_settings, 0),
        train_orientation_model(views, network_settings, CROP_SETTINGS, training_settings).model.cpu(),
    )
    assert sorted(requested_indices) == list(range(40))
    torch.testing.assert_close(initial_model.backbone.state_dict(), trained_model.backbone.state_dict())
    assert not torch.equal(initial_model.head.out.weight, trained_model.head.out.weight)


def test_cached_features_are_reused_until_the_pixels_or_the_backbone_change(monkeypatch, tmp_path):
    monkeypatch.setenv("VIEWSEL_CACHE_DIR", str(tmp_path))
    views, crop_counts, extract_features = ChairViews(40, 0), [], OrientationNet.extract_features
    monkeypatch.setattr(
        OrientationNet,
        "extract_features",
        lambda model, pixels: crop_counts.append(len(pixels)) or extract_features(model, pixels),
    )

    def train_head(seed=0, **changes):
        crop_counts.clear()
        settings = NetworkSettings("test_resnet", pretrained=False, mirror=False, **changes)
        model = train_orientation_model(views, settings, CROP_SETTINGS, TrainingSettings(1, 40), seed).model
        return model.head.state_dict(), crop_counts[1:]  # the first call measures the feature shape

    first_state, first_counts = train_head()
    second_state, second_counts = train_head()
    assert (first_counts, second_counts) == ([32, 8], [])
    torch.testing.assert_close(first_state, second_state)
    assert train_head(head="dense", loss="cosine")[1] == []
    assert train_head(seed=1)[1] == [32, 8]  # other random backbone weights
    views.images[-1, 0, 0] ^= 1
    assert train_head()[1] == [8]


def test_outlier_token_does_not_reduce_the_precision_of_other_tokens():
    features = np.random.default_rng(0).uniform(-1, 1, (2, 16, 32)).astype(np.float32)
    features[0, 0] *= 1000
    entry = _quantise_tokens(features)
    restored = entry["values"] * entry["scales"] * entry["token_scales"]
    np.testing.assert_allclose(restored[:, 1:], features[:, 1:], atol=0.005)


def test_frozen_backbone_predicts_in_floats_unless_mixed_precision_is_allowed(monkeypatch):
    settings, views = NetworkSettings("vit_tiny_patch16_224", depth=0.1), ChairViews(3, 0)
    predictor = OrientationPredictor(model := OrientationNet(settings, 32), settings, CROP_SETTINGS)
    monkeypatch.setattr("viewsel.orientation.network.use_int8_inference", lambda backbone: None)
    (float_model := OrientationNet(settings, 32)).load_state_dict(model.state_dict())
    expected = OrientationPredictor(float_model, settings, CROP_SETTINGS).predict_crops(views).embedding
    np.testing.assert_array_equal(predictor.predict_crops(views).embedding, expected)
    mixed_embedding = predictor.predict_crops(views, mixed_precision=True).embedding
    np.testing.assert_allclose(mixed_embedding, expected, atol=0.05)


def test_loading_weights_executes_no_code(tmp_path):
    class TouchOnUnpickle:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save({"weight": TouchOnUnpickle()}, tmp_path / "weights.bin")
    with pytest.raises(UserError, match="does not contain weights"):
        OrientationNet(NetworkSettings(backbone="test_resnet", depth=1), 32, weights=tmp_path / "weights.bin")
    assert not (tmp_path / "ran").exists()
