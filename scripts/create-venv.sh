#!/bin/sh
# Create .venv with the required Python version, replacing an environment of another version.
# Usage: create-venv.sh VERSION [INTERPRETER]
set -eu

version=$1
interpreter=${2:-}

has_version() {
    [ "$("$1" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null)" = "$version" ]
}

create_venv() {
    "$1" -c 'import ensurepip' 2>/dev/null || sh scripts/system-packages.sh "$(basename "$1")-venv"
    "$1" -m venv --clear "$2"
}

if [ -n "$interpreter" ] && ! has_version "$interpreter"; then
    echo "PYTHON=$interpreter is not Python $version, which viewsel requires" >&2
    exit 1
fi
if has_version .venv/bin/python && [ -x .venv/bin/pip ]; then
    exit 0
fi
for candidate in "$interpreter" "python$version" python3; do
    if has_version "$candidate"; then
        create_venv "$candidate" .venv
        exit 0
    fi
done

echo "Python $version is not on PATH; using uv to find or download it."
bootstrap=$(mktemp -d)
trap 'rm -rf "$bootstrap"' EXIT
create_venv python3 "$bootstrap"
"$bootstrap/bin/pip" install --quiet uv
"$bootstrap/bin/uv" venv --quiet --clear --seed --python "$version" .venv || {
    echo "viewsel requires Python $version; install it, or run make PYTHON=/path/to/python$version" >&2
    exit 1
}
