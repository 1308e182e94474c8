# The image for every node of cluster/launcher.yaml and cluster/rayjob.yaml. Build it from the repository root:
#
#   docker build -f cluster/Dockerfile -t viewsel .      (to train, add --build-arg EXTRAS=cluster,train)
#
# viewsel requires Python 3.14, because Ray and Open3D have no build for 3.15.
FROM python:3.14-slim-bookworm

# By line: OpenGL through EGL; Open3D's shared libraries; tools for Ray's launcher and KubeRay's probes.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends \
        libegl1 libgl1 libegl-mesa0 libgl1-mesa-dri \
        libusb-1.0-0 libx11-6 libudev1 libidn2-0 libgomp1 \
        openssh-client rsync wget \
    && rm -rf /var/lib/apt/lists/*

# OpenGL on an NVIDIA GPU needs both this variable and this vendor file; without them, only CUDA works.
# They have no effect on other hardware.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,graphics,utility
RUN echo '{"file_format_version": "1.0.0", "ICD": {"library_path": "libEGL_nvidia.so.0"}}' \
        >/usr/share/glvnd/egl_vendor.d/10_nvidia.json

ARG RAY_VERSION=2.61.0
ARG EXTRAS=cluster
COPY . /opt/viewsel
RUN pip install --no-cache-dir "/opt/viewsel[${EXTRAS}]" "ray==${RAY_VERSION}" \
    && useradd --create-home --uid 1000 viewsel

ENV RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
USER 1000
WORKDIR /home/viewsel
CMD ["viewsel", "doctor"]
