"""Export of trained models as self-contained ONNX graphs."""

import os

# onnxruntime sends telemetry by default. It reads this variable when it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
