# Sourced first by a script, which then starts again in namespaces of its own: a network with only loopback, and a
# process tree that ends with the script or after five minutes, whatever it started. Needs root.
set -euo pipefail

if [ "$$" != 1 ]; then
  state=$(mktemp -d)
  trap 'rm -rf "$state"' EXIT
  # No proxy, cluster or credential of the caller's is passed on.
  timeout --signal=KILL 300 unshare --net --uts --ipc --pid --mount-proc --fork --kill-child \
    env -i PATH="$PATH:/usr/sbin" HOME="$state" state="$state" bash "$0" "$@"
  exit
fi

ip link set lo up
hostname localhost
# The machine's own sockets and control groups are put out of sight.
mount -t tmpfs none /run
mount -t tmpfs none /sys/fs/cgroup

# Tries a command for up to two minutes, and shows the daemons' logs if it never succeeds.
await() {
  local deadline=$((SECONDS + 120))
  until "$@" > "$state/await.log" 2>&1; do
    if [ "$SECONDS" -gt "$deadline" ]; then
      tail -n 20 "$state"/*.log >&2
      exit 1
    fi
    sleep 0.5
  done
}
