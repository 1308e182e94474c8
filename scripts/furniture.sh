#!/bin/sh
# Extract the five Sweet Home 3D catalogues from Debian's sweethome3d-furniture package, without root or Java.
# Usage: furniture.sh OUTPUT_DIRECTORY
set -eu

if ! command -v apt-get >/dev/null; then
    echo "apt-get was not found. On systems other than Debian and Ubuntu, download the free furniture" >&2
    echo "libraries from the Sweet Home 3D website, and put their .sh3f files into $1/" >&2
    exit 1
fi
temp_directory=$(mktemp -d)
trap 'rm -rf "$temp_directory"' EXIT
(
    cd "$temp_directory"
    if ! apt-get -qq download sweethome3d-furniture 2>/dev/null; then # retry with private package lists
        mkdir -p lists/partial cache
        set -- -qq -o Dir::State::Lists="$temp_directory/lists" -o Dir::Cache="$temp_directory/cache"
        apt-get "$@" update || true # one source may be unreachable while another has the package
        apt-get "$@" download sweethome3d-furniture
    fi
    dpkg -x ./*.deb .
)
mkdir -p "$1"
mv "$temp_directory"/usr/share/sweethome3d/furniture/*.sh3f "$1"
cp "$temp_directory"/usr/share/doc/sweethome3d-furniture/copyright "$1"
