#!/usr/bin/env bash
# Start one node of a Ray cluster in the foreground: token authentication, no exposed dashboard, no external traffic.
#
#   cluster/start-node.sh THIS_IP            the head, on port 6379
#   cluster/start-node.sh THIS_IP --jobs     the same, with the job API and dashboard on 127.0.0.1:8265
#   cluster/start-node.sh THIS_IP HEAD_IP    any other node
#
# Further options (beginning with --) are passed to `ray start`. Ctrl-C stops only this node.
set -euo pipefail

node_ip=${1:?missing argument THIS_IP; pass the IP address of this node}
shift
: "${RAY_AUTH_TOKEN:?set it to the same secret on every node, such as the output of: openssl rand -hex 32}"

role=(--head --port 6379 --include-dashboard false)
if [[ $# -gt 0 && $1 != --* ]]; then
    role=(--address "$1:6379")
    shift
fi
options=()
for option in "$@"; do
    if [[ $option != --jobs ]]; then
        options+=("$option")
    elif [[ ${role[0]} == --head ]]; then
        role=(--head --port 6379 --include-dashboard true --dashboard-host 127.0.0.1)
    else
        echo "--jobs applies only to the head; omit it on other nodes" >&2
        exit 2
    fi
done

# Check the interpreter in ray's shebang line, because python3 on PATH may be another version.
ray_path=$(command -v ray) || { echo "ray is not on PATH; activate viewsel's environment" >&2; exit 1; }
if [[ $(head -n 1 "$ray_path") =~ ^#!([^ ]*/python[0-9.]*)$ ]]; then
    python_version=$("${BASH_REMATCH[1]}" --version)
    if [[ $python_version != "Python 3.14."* ]]; then
        echo "$ray_path uses $python_version; expected Python 3.14, so activate viewsel's environment" >&2
        exit 1
    fi
fi

# Unless $HOME/ray_bootstrap_config.yaml exists, Ray queries the cloud providers' metadata addresses.
ray_home=$(mktemp -d)
echo '{}' >"$ray_home/ray_bootstrap_config.yaml"
export VIEWSEL_USER_HOME=$HOME PYTHONUSERBASE=${PYTHONUSERBASE:-$HOME/.local}
export XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache} # keeps cached model weights accessible
# Nodes that compile into one shared cache at the same time can corrupt it.
export NUMBA_CACHE_DIR=${NUMBA_CACHE_DIR-$ray_home/numba}

exec env HOME="$ray_home" RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9 \
    ray start --block --node-ip-address "$node_ip" "${role[@]}" "${options[@]}"
