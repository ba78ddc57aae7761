#!/bin/sh
# Runs a command where loopback is the only network device. Whatever it leaves running ends with it.
# The shell stays as process 1, to collect orphans. Debian keeps nginx in sbin, which only root has on the PATH.
PATH="$PATH:/usr/sbin" exec unshare --net --map-root-user --pid --mount-proc --kill-child \
  sh -c 'ip link set lo up && "$@"; exit' sh "$@"
