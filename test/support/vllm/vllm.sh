#!/bin/sh
# vLLM's own command, with the stand-in loaded. It runs only where loopback is the sole network device.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
prefix=${RUNNER_CI_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/runner-ci}/vllm

if [ ! -f "$prefix/installed" ]; then
  echo "vLLM is not installed. Run $here/install.sh" >&2
  exit 2
fi
if [ "$(ip -o link show up | cut -d: -f2 | tr -d ' ')" != lo ]; then
  echo "Run this, and its clients, where there is only loopback: scripts/loopback-only.sh COMMAND" >&2
  exit 2
fi

export VLLM_NO_USAGE_STATS=1 DO_NOT_TRACK=1 HF_HUB_OFFLINE=1 VLLM_HOST_IP=127.0.0.1
export VLLM_USE_V1=1 VLLM_WORKER_MULTIPROC_METHOD=fork OMP_NUM_THREADS=1
export PYTHONPATH="$here/python" PYTHONPYCACHEPREFIX="$prefix/pycache"
exec "$prefix/bin/python" -m vllm.entrypoints.cli.main "$@"
