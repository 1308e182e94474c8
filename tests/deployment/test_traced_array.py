"""Preprocessing gives the same bytes in onnxruntime as in NumPy and Pillow."""

import numpy as np
import pytest
from PIL import Image

from tests.synthetic_scenes import CAMERA, render_example_frame
from viewsel.deployment.array_functions import trace_input
from viewsel.deployment.graph import GraphBuilder, TensorSpec
from viewsel.deployment.orienter import crop_traced_photo
from viewsel.deployment.verification import create_session
from viewsel.frames.distortion import Distortion
from viewsel.frames.normals import sanitize_depth
from viewsel.orientation.objectives import AZIMUTH_OUTPUT_COUNTS, decode_outputs
from viewsel.orientation.photos import crop_photo
from viewsel.orientation.settings import CropSettings, NetworkSettings
from viewsel.segmentation.inputs import encode_raw_frame, mirror_inputs, resize_bilinear, resize_nearest
from viewsel.segmentation.settings import Train


def run_traced(function, *batches):
    """Trace `function` on arrays of ones, and run it in onnxruntime on the items of `batches`."""
    graph = GraphBuilder()
    specs = [
        TensorSpec(f"x{index}", batch.dtype, ("N", *batch.shape[1:])) for index, batch in enumerate(batches)
    ]
    result = function(*(trace_input(graph, spec, np.ones(spec.shape[1:], spec.dtype)) for spec in specs))
    model = graph.build_model(specs, {result.name: TensorSpec("y", result.dtype, ("N", *result.shape))})
    inputs = {spec.name: batch for spec, batch in zip(specs, batches, strict=True)}
    return create_session(model.SerializeToString(), 1).run(None, inputs)[0]


@pytest.mark.parametrize(
    ("inputs", "width", "size", "tilt_deg", "distortion"),
    [
        ("rgbd", 160, 64, None, Distortion("brown_conrady", (0.2, -0.1, 0.01, 0))),
        ("depth", 333, 48, 60, None),
        ("hha", 400, 400, None, None),  # two bands of rows
    ],
)
def test_encoding_agrees_for_every_kind_of_hole(inputs, width, size, tilt_deg, distortion):
    rng, camera = np.random.default_rng(0), CAMERA.scale_to_size(width)
    model_config, shape = (
        Train(inputs=inputs, size=size, tilt_deg=tilt_deg).model_config,
        (camera.height, width),
    )
    depths_m = np.float32(
        [resize_nearest(render_example_frame(1.4, tilt, 5)[1], shape) for tilt in (20, 50, 0)]
    )
    holes = rng.random(depths_m.shape) < np.reshape([0.02, 0.3, 1], (3, 1, 1))
    depths_m[holes] = rng.choice([0, -1, np.nan, np.inf, 65.535], holes.sum())
    colours = rng.integers(256, size=(3, *shape, 3), dtype=np.uint8)

    def encode_frame(depth_m, rgb):
        pixels = encode_raw_frame(model_config, sanitize_depth(depth_m, camera), rgb, camera, distortion)
        return mirror_inputs(pixels, inputs)

    expected = np.array(list(map(encode_frame, depths_m, colours, strict=True)), int)
    differences = abs(run_traced(encode_frame, depths_m, colours) - expected)
    assert differences.max() <= 1 and differences.mean() < 1e-3


@pytest.mark.parametrize("shape", [(48, 64), (24, 40), (97, 131), (480, 640), (48, 70)])
def test_resizing_agrees_with_pillow(shape):
    colours = np.random.default_rng(0).integers(256, size=(1, *shape, 3), dtype=np.uint8)
    resized = run_traced(lambda rgb: resize_bilinear(rgb, (48, 64)), colours)
    differences = abs(resized[0] - resize_bilinear(colours[0], (48, 64)).astype(int))
    assert differences.max() <= 1 and differences.mean() < 0.003


@pytest.mark.parametrize("colour", [True, False])
def test_cropping_agrees_with_pillow(colour):
    rng, settings = np.random.default_rng(0), CropSettings(32, 0.1, colour)
    photo = rng.integers(256, size=(90, 120, 3), dtype=np.uint8)
    boxes = np.array(
        [(0, 0, 120, 90), (50, 50, 55.5, 53), *rng.uniform((0, 0, 60, 50), (50, 40, 120, 90), (6, 4))]
    )
    crops = run_traced(lambda rgb, box: crop_traced_photo(rgb, box, settings), np.stack([photo] * 8), boxes)
    differences = abs(
        crops - np.array([crop_photo(Image.fromarray(photo), box, settings) for box in boxes], int)
    )
    # Pillow may resize the rows first, which changes the rounding between its two passes.
    assert differences[:2].mean() < 0.01 and differences.mean(axis=(1, 2, 3)).max() < 0.4


@pytest.mark.parametrize("loss", ["soft", "classes", "cosine"])
def test_decoding_of_azimuths_agrees(loss):
    outputs = 3 * np.random.default_rng(0).normal(size=(40, 2, 1, AZIMUTH_OUTPUT_COUNTS[loss] + 1))

    def decode_azimuth(views):
        return decode_outputs(NetworkSettings(loss=loss), views)[0]

    np.testing.assert_allclose(
        run_traced(decode_azimuth, outputs), list(map(decode_azimuth, outputs)), atol=0.01
    )


@pytest.mark.parametrize("function", [bool, np.asarray, np.median, np.tan, lambda values: values[values > 0]])
def test_untraceable_code_raises_instead_of_recording_the_sample(function):
    with pytest.raises(TypeError):
        run_traced(function, np.ones((1, 3)))
