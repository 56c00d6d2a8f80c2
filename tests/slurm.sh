#!/bin/sh
# usage: tests/slurm.sh [COMMAND...]
# Runs the survey workflow's test, or the command, beside a one-node Slurm with two pretend GPUs. Needs root.
# The cluster has its own key, folder, network and process table, so it is reachable only on its own loopback,
# touches no Slurm that the machine may have, and ends with this script.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
PATH=$PATH:/usr/sbin

if [ -z "${USW_TEST_SLURM:-}" ]; then
    [ "$(id -u)" = 0 ] || { echo "$0 needs root, to make namespaces and run slurmd" >&2 && exit 1; }
    "$root/scripts/setup.sh" test workflow slurm
    [ $# -gt 0 ] || set -- "$root/scripts/python" -B -m pytest -q "$root/tests/cli/test_survey.py" -k slurm
    USW_TEST_SLURM=$(mktemp -d)
    export USW_TEST_SLURM
    trap 'rm -rf "$USW_TEST_SLURM"' EXIT
    unshare --net --uts --pid --mount-proc --kill-child "$0" "$@"
    exit
fi

dir=$USW_TEST_SLURM
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # without a second address, getaddrinfo concludes that there is no IPv4

chmod 755 "$dir"
mkdir "$dir/state" "$dir/spool"
mungekey --create --keyfile "$dir/munge.key"
munged --force --key-file "$dir/munge.key" --socket "$dir/munge" --pid-file "$dir/munge.pid" \
    --log-file "$dir/munge.log" --seed-file "$dir/munge.seed"

touch "$dir/gpu0" "$dir/gpu1"
cat >"$dir/gres.conf" <<END
Name=gpu Type=small File=$dir/gpu0
Name=gpu Type=large File=$dir/gpu1
END
cat >"$dir/slurm.conf" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$dir/munge
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/slurmd.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8192 Gres=gpu:small:1,gpu:large:1
PartitionName=test Nodes=localhost Default=YES State=UP
END
export SLURM_CONF="$dir/slurm.conf"
slurmctld
slurmd

for _ in $(seq 30); do
    if [ "$(sinfo --noheader --format=%T)" = idle ]; then
        "$@"
        exit
    fi
    sleep 1
done
tail "$dir"/*.log >&2
echo "Slurm did not start" >&2
exit 1
