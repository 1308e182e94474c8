"""Measure the frames per second of a model in onnxruntime and in `Segmenter.predict`, and their agreement."""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

import viewsel
from benchmarks.harness import print_table
from viewsel.deployment.verification import create_session, predict_labels
from viewsel.frames.reader import read_depth
from viewsel.frames.sample import sample_evenly
from viewsel.segmentation.inputs import LAYERS
from viewsel.segmentation.prediction_inputs import open_input_frames

type Frame = tuple[np.ndarray, np.ndarray]  # colour, and depth in metres


def measure_frame_rate(
    predict: Callable[[np.ndarray, np.ndarray], np.ndarray], frames: Sequence[Frame]
) -> tuple[float, np.ndarray]:
    """Return the frames per second of wall time after one warm-up call, and the labels."""
    predict(*frames[0])
    start_s = time.perf_counter()
    labels = [predict(*frame) for frame in frames]
    return len(frames) / (time.perf_counter() - start_s), np.array(labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a model directory, after `viewsel export out=MODEL`")
    parser.add_argument("frames", type=Path, help="a directory of frames from the model's camera")
    parser.add_argument("--count", type=int, default=40, help="the number of frames")
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    segmenter = viewsel.load_segmenter(arguments.model)
    layers = LAYERS[segmenter.model_config.inputs]
    spec, files = open_input_frames(arguments.frames, layers, segmenter.spec)
    assert spec is not None
    frames = [
        (
            file.read_colour() if "rgb" in layers else np.empty(0),
            read_depth(file, spec, undistort=False) if "depth" in layers else np.empty(0),
        )
        for file in sample_evenly(files, arguments.count)
    ]

    def predict_in_torch(rgb: np.ndarray, depth_m: np.ndarray) -> np.ndarray:
        shape = (rgb.shape[0], rgb.shape[1]) if "rgb" in layers else None
        return np.asarray(segmenter.label_values[segmenter.predict(depth_m, rgb, spec.camera, shape)])

    torch_rate, expected = measure_frame_rate(predict_in_torch, frames)
    session = create_session((arguments.model / "export/model.onnx").read_bytes(), arguments.threads)
    onnx_rate, labels = measure_frame_rate(
        lambda rgb, depth_m: predict_labels(session, rgb[None], depth_m[None])[0], frames
    )
    agreements = (labels == expected).reshape(*labels.shape[:3], -1).all(axis=-1).mean(axis=(1, 2))
    print_table(
        ["Frames", "`predict`, frames/s", "onnxruntime, frames/s", "Equal pixels", "In the worst frame"],
        [
            [
                str(len(frames)),
                *(f"{rate:.2f}" for rate in (torch_rate, onnx_rate)),
                *(f"{value:.2%}" for value in (agreements.mean(), agreements.min())),
            ]
        ],
    )


if __name__ == "__main__":
    main()
