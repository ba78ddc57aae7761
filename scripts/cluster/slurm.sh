#!/usr/bin/env bash
# Runs a command beside a Slurm of one node with 16 cores, which lasts as long as the command: slurm.sh sinfo
source "$(dirname "$0")/isolate.sh"

# Slurm looks names up only for a kind of address that the machine has, and 127.0.0.1 does not count.
ip address add 127.0.0.2/8 dev lo
chmod 755 "$state"
mkdir "$state/controller" "$state/node"

export SLURM_CONF="$state/slurm.conf"
cat > "$SLURM_CONF" << CONF
ClusterName=runner
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
NodeName=localhost CPUs=16
PartitionName=all Nodes=localhost Default=YES MaxTime=5
CONF
# Control groups are not used, and the plugin for version 2 would ask systemd for one all the same.
echo 'CgroupPlugin=cgroup/v1' > "$state/cgroup.conf"

mungekey --create --keyfile "$state/munge.key"
munged --foreground --socket "$state/munge.socket" --key-file "$state/munge.key" --pid-file "$state/munged.pid" \
  --seed-file "$state/munged.seed" > "$state/munged.log" 2>&1 &
await munge --no-input --socket "$state/munge.socket"
slurmctld -D > "$state/slurmctld.log" 2>&1 &
slurmd -D > "$state/slurmd.log" 2>&1 &
is_idle() { [ "$(sinfo --noheader --format %T)" = idle ]; }
await is_idle

"$@"
