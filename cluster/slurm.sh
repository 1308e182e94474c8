#!/usr/bin/env bash
# Run a command on a Ray cluster of this job's nodes. Submit from the repository root, in viewsel's environment:
#
#   sbatch --nodes=8 cluster/slurm.sh viewsel run scenes.count=20000 views=20000 out=/scratch/runs/a
#
# That environment must have Python 3.14; start-node.sh checks this on every node.
# Two minutes before the time limit, the script stops the command and requeues the job, which then resumes.
# Ray uses every core and fixed port numbers, so the nodes are allocated exclusively.
#SBATCH --job-name=viewsel
#SBATCH --nodes=2
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

max_restarts=10
startup_timeout_s=300

exit_with_error() {
    echo "slurm.sh: $1" >&2
    exit 1
}

[[ -n ${SLURM_JOB_ID:-} && $# -gt 0 ]] || exit_with_error "usage: sbatch cluster/slurm.sh viewsel run out=DIR"
node_script=$SLURM_SUBMIT_DIR/cluster/start-node.sh # Slurm runs a copy of this script, so $0 cannot locate it
[[ -x $node_script ]] || exit_with_error "$node_script is missing; submit from viewsel's repository root"
command -v ray >/dev/null || exit_with_error "ray is not on PATH; activate viewsel's environment before sbatch"

# The token is passed only through the environment, so it appears in no file and on no command line.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0

log_directory=$(mktemp -d)
declare -A srun_pids=() # by host name
command_pid=
requeue=false

clean_up() {
    local status=$?
    trap '' TERM USR1
    # Terminate the command before the nodes, so that it can stop its workers and release its lock.
    if [[ -n $command_pid ]] && kill "$command_pid" 2>/dev/null; then
        wait "$command_pid" && status=0 || status=$?
    fi
    kill "${srun_pids[@]}" 2>/dev/null || true
    wait
    rm -r "$log_directory"
    if $requeue && ((status == 143)); then
        ((${SLURM_RESTART_COUNT:-0} < max_restarts)) ||
            exit_with_error "not finished after $max_restarts restarts; increase --time"
        echo "slurm.sh: the time limit is near; requeueing the job to resume" >&2
        scontrol requeue "$SLURM_JOB_ID"
    fi
    exit "$status"
}
trap clean_up EXIT
trap 'requeue=true; exit 143' USR1
trap 'exit 143' TERM # scancel also sends TERM, so this must not requeue

resolve_host() {
    python -c 'import socket, sys; print(socket.gethostbyname(sys.argv[1]))' "$1"
}

start_node() { # HOST [HEAD_IP]
    local ip
    ip=$(resolve_host "$1")
    srun --nodes=1 --ntasks=1 --nodelist="$1" --cpu-bind=none --export=ALL --unbuffered \
        "$node_script" "$ip" "${@:2}" --object-store-memory 1000000000 >"$log_directory/$1" 2>&1 &
    srun_pids[$1]=$!
}

wait_for_node() { # HOST
    until grep -qs 'runtime started' "$log_directory/$1"; do
        if ! kill -0 "${srun_pids[$1]}" 2>/dev/null || ((SECONDS > startup_timeout_s)); then
            cat "$log_directory/$1" >&2
            exit_with_error "Ray did not start on $1; its output is above"
        fi
        sleep 0.5
    done
}

head_ip=$(resolve_host "$SLURMD_NODENAME")
# Debian and Ubuntu resolve a machine's own host name to 127.0.1.1, which other nodes cannot reach.
[[ $head_ip != 127.0.1.1 || $SLURM_JOB_NODELIST == "$SLURMD_NODENAME" ]] ||
    exit_with_error "$SLURMD_NODENAME resolves to $head_ip on that node; correct its /etc/hosts, or use --nodes=1"
start_node "$SLURMD_NODENAME"
wait_for_node "$SLURMD_NODENAME"
hosts=$(scontrol show hostnames "$SLURM_JOB_NODELIST")
for host in $hosts; do
    [[ $host == "$SLURMD_NODENAME" ]] || start_node "$host" "$head_ip"
done
for host in $hosts; do
    wait_for_node "$host"
done

# Run in the background, because bash defers traps while a foreground command is running.
RAY_ADDRESS=$head_ip:6379 NUMBA_CACHE_DIR=${NUMBA_CACHE_DIR-$log_directory/numba} "$@" &
command_pid=$!
wait "$command_pid"
