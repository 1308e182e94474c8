#!/usr/bin/env bash
# Install viewsel into a new directory without root privileges, with its own Python 3.14, OpenGL and system libraries.
# Requires micromamba and internet access, so run it on a login node. Every node must be able to read DIR.
#
#   cluster/install-rootless.sh DIR [EXTRA,...]      for example: /scratch/viewsel-env train
set -euo pipefail

prefix=$(realpath -m "${1:?missing argument DIR; pass a new installation directory}")
[[ ! -e $prefix ]] || { echo "$prefix already exists; remove it, or pass a new directory" >&2; exit 1; }

# moderngl looks for the unversioned names, libEGL.so and libGL.so, which are in the -devel packages.
opengl=(libegl-devel libgl-devel 'mesa-llvmpipe>=26')
open3d_libraries=(libgomp libidn2 libusb xorg-libx11)
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    python=3.14 pip "${opengl[@]}" "${open3d_libraries[@]}"
# conda-forge's EGL looks for vendor files under etc/, but Mesa installs its file under share/.
mkdir -p "$prefix/etc"
ln -s ../share/glvnd "$prefix/etc/glvnd"

source=$(mktemp -d)
trap 'rm -r "$source"' EXIT
cp -r "$(dirname "$0")"/../{pyproject.toml,README.md,viewsel,conf} "$source"
if ! printf '%s\n' 'glibc 2.35' "$(getconf GNU_LIBC_VERSION)" | sort --version-sort --check=quiet; then
    echo "Skipping Open3D, because its wheel requires glibc 2.35; only the paper's voxel weights use it." >&2
    sed -i '/^ *"open3d.*;/d' "$source/pyproject.toml"
fi
"$prefix/bin/python" -m pip install --quiet "$source${2:+[$2]}"

echo "Installed. To use it: export PATH=$prefix/bin:\$PATH"
