#!/bin/sh
# Install Debian or Ubuntu packages if that requires no password; otherwise print the command and fail.
set -eu

as_root=
[ "$(id -u)" -eq 0 ] || as_root="sudo -n"
if command -v apt-get >/dev/null && $as_root true 2>/dev/null; then
    echo "Installing system packages: $*"
    $as_root apt-get update -qq || true # one source may be unreachable while another has the packages
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends --no-upgrade "$@" &&
        exit 0
fi
echo "System packages are missing. Run this command, or its equivalent on your system, and try again:" >&2
echo "    sudo apt-get install $*" >&2
exit 1
