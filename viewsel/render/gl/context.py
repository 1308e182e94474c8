"""A headless OpenGL context, on the CPU or on the GPU that is assigned to this process."""

import ctypes
import functools
import os
import re
import subprocess
import sys

import moderngl

from viewsel.errors import UserError
from viewsel.storage.node_cache import open_node_cache

SYSTEM_PACKAGES = "libegl1 libgl1 libegl-mesa0 libgl1-mesa-dri"
_SOFTWARE_RENDERER_PATTERN = re.compile(r"llvmpipe|softpipe|swrast|swiftshader|software", re.IGNORECASE)
_EGL_EXTENSIONS, _EGL_CUDA_DEVICE_NV = 0x3055, 0x323A
_MAX_DEVICES = 64


@functools.cache
def open_context(gpu: bool) -> moderngl.Context:
    """Return this process's OpenGL context. Use it in a `with` block, from one thread.

    If `gpu` is false, Mesa's software renderer is used where available, so that pixels do not depend on the
    node and no worker uses a GPU that was not assigned to it.
    """
    os.environ.setdefault("LP_NUM_THREADS", "0")  # each worker has one core
    # Compiling the shaders takes a second. By default, Mesa would cache them in the home directory.
    os.environ.setdefault("MESA_SHADER_CACHE_DIR", str(open_node_cache().directory))
    os.environ.setdefault("MESA_SHADER_CACHE_MAX_SIZE", "64M")
    # torch imports triton if it can, and that import crashes a process that has loaded Mesa's LLVM. Unless
    # triton is loaded already, make it look absent; viewsel compiles nothing with it.
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
    try:
        options = (
            {"backend": "egl", "device_index": _choose_device_index(gpu)} if sys.platform == "linux" else {}
        )
        context = moderngl.create_context(330, standalone=True, **options)
    except Exception as error:  # glcontext raises plain exceptions
        raise UserError(
            f"OpenGL is not working ({error}); on Debian or Ubuntu run `sudo apt-get install "
            f"{SYSTEM_PACKAGES}`, or omit the rgb layer with 'render.layers=[depth,label]'"
            + " and render.gpu=false"
            * gpu
        ) from error
    if gpu and _SOFTWARE_RENDERER_PATTERN.search(name := context.info["GL_RENDERER"]):
        context.release()
        raise UserError(
            f"render.gpu=true, but OpenGL opened the software renderer {name}; install the GPU driver's EGL "
            "library (in a container, set NVIDIA_DRIVER_CAPABILITIES=all), or set render.gpu=false"
        )
    return context


def get_renderer_name(gpu: bool) -> str:
    with open_context(gpu) as context:
        return context.info["GL_RENDERER"]


def check_opengl_in_subprocess(gpu: bool = False) -> str:
    """Return the renderer's name, or raise `UserError` if it does not work, without loading it here."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-m", __name__, *["gpu"] * gpu]
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    if result.returncode:
        raise UserError(
            result.stdout.strip()
            or "OpenGL crashed; repair its installation, or set 'render.layers=[depth,label]'"
        )
    return result.stdout.strip()


def _choose_device_index(gpu: bool) -> int:
    """Return the EGL index of the assigned GPU if `gpu` is true, else that of the software renderer.

    EGL lists every device regardless of CUDA_VISIBLE_DEVICES. The GPU that Ray assigned is CUDA device 0.
    """
    devices = _list_devices()
    assigned_indices = [index for index, (_, cuda_index) in enumerate(devices) if gpu and cuda_index == 0]
    software_indices = [index for index, (is_software, _) in enumerate(devices) if is_software]
    if gpu and not assigned_indices and len(software_indices) < len(devices):
        raise ValueError("no EGL device matches the NVIDIA GPU that Ray assigned")
    return [*assigned_indices, *software_indices, 0][0]


def _list_devices() -> list[tuple[bool, int | None]]:
    """Return (is_software, cuda_index) for each EGL device. `cuda_index` is None if CUDA does not see it."""
    get_proc_address = ctypes.CDLL("libEGL.so.1").eglGetProcAddress
    get_proc_address.restype = handle = ctypes.c_void_p
    # Unlike eglQueryDevicesEXT, this function exists only if a driver is installed.
    if not get_proc_address(b"eglQueryDeviceStringEXT"):
        raise ValueError("EGL has no driver that lists devices")
    query_devices, query_string, query_attribute = (
        ctypes.CFUNCTYPE(*types)(get_proc_address(name))
        for name, types in {
            b"eglQueryDevicesEXT": (ctypes.c_uint, ctypes.c_int, handle, handle),
            b"eglQueryDeviceStringEXT": (ctypes.c_char_p, handle, ctypes.c_int),
            b"eglQueryDeviceAttribEXT": (ctypes.c_uint, handle, ctypes.c_int, handle),
        }.items()
    )
    devices, count, cuda_index = (handle * _MAX_DEVICES)(), ctypes.c_int(), ctypes.c_ssize_t()
    query_devices(_MAX_DEVICES, devices, ctypes.byref(count))
    device_infos = []
    for device in devices[: count.value]:
        extensions = query_string(device, _EGL_EXTENSIONS) or b""
        has_cuda = b"EGL_NV_device_cuda" in extensions and query_attribute(
            device, _EGL_CUDA_DEVICE_NV, ctypes.byref(cuda_index)
        )
        device_infos.append(
            (b"EGL_MESA_device_software" in extensions, cuda_index.value if has_cuda else None)
        )
    return device_infos


if __name__ == "__main__":
    try:
        print(get_renderer_name(gpu="gpu" in sys.argv[1:]))
    except UserError as error:
        print(error)
        sys.exit(1)
