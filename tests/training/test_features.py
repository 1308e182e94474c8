"""Tests of the feature extractor, its 8-bit layers and its cache."""

import copy

import numpy as np
import pytest
import torch

from viewsel.errors import UserError
from viewsel.training.feature_cache import open_feature_cache, quantise_features
from viewsel.training.feature_extractor import FeatureExtractor
from viewsel.training.int8_linear import use_int8_inference


@pytest.mark.parametrize("bias", [True, False])
def test_int8_layer_agrees_with_float_for_tokens_of_any_magnitude(bias):
    torch.manual_seed(0)
    layer = copy.deepcopy(reference := torch.nn.Linear(96, 40, bias))
    use_int8_inference(layer)
    tokens = torch.randn(2, 8, 96) * torch.tensor([0, *10.0 ** np.arange(-3, 4)]).float()[:, None]
    assert torch.equal(layer(tokens), reference(tokens))  # with gradients, it computes in floats
    with torch.no_grad():
        for _ in range(2):
            errors = (layer(tokens) - reference(tokens)).norm(dim=-1)
            assert (errors <= 0.02 * tokens.norm(dim=-1) + 1e-6).all()
            reference.weight.neg_()
            layer.load_state_dict(reference.state_dict())  # the quantised weights must follow


@pytest.mark.parametrize(
    ("name", "grid_shape"), [("test_vit", (4, 6)), ("test_convnext", (4, 6)), ("test_resnet", (4, 6))]
)
def test_extractor_gives_one_vector_per_patch_whatever_the_batch(name, grid_shape):
    extractor = FeatureExtractor(name).eval()
    rgb = np.random.default_rng(0).integers(256, size=(3, 72, 104, 3), dtype=np.uint8)
    features = extractor.compute_features(rgb)
    assert features.shape == (3, *grid_shape, extractor.channel_count)
    np.testing.assert_allclose(extractor.compute_features(rgb[1:2])[0], features[1], atol=0.05)


def test_cache_keeps_the_most_recently_used_features_within_its_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("VIEWSEL_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("VIEWSEL_CACHE_GB", "0.0001")
    cache, features = (
        open_feature_cache(),
        np.random.default_rng(0).normal(size=(10, 10, 100)) * np.arange(100),
    )
    (foreign_file := cache.directory / "notes.txt").write_text("x")
    for index in range(30):
        cache.save(f"{index:02x}", quantise_features(features))
    assert foreign_file.exists() and not cache.load("00")
    assert sum(path.stat().st_size for path in cache.directory.glob("*.npz")) <= 100_000
    stored = cache.load("1d")
    assert (
        abs(stored["values"] * stored["scales"] - features) <= abs(features).max(axis=(0, 1)) / 250 + 1e-9
    ).all()
    monkeypatch.setenv("VIEWSEL_CACHE_GB", "8 GB")
    with pytest.raises(UserError, match="VIEWSEL_CACHE_GB=8 GB"):
        open_feature_cache()
