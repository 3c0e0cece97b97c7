#!/usr/bin/env bash
# Tests `--slurm` on a Slurm of two nodes, in private network and process namespaces. Run it as root.
# Usage: test-cluster.sh PROOFMEND
set -euo pipefail
if [ $$ != 1 ]; then
    exec unshare --net --pid --fork --mount-proc "$0" "$(realpath "$1")"
fi
proofmend=$1
examples=$(realpath "$(dirname "$0")/../examples")
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
chmod 755 "$home"
cd "$home"

ip link set lo up
ip address add 127.0.0.2/8 dev lo
head -c 128 /dev/urandom > munge.key
chmod 400 munge.key
munged --force --key-file="$home/munge.key" --socket="$home/munge" --pid-file="$home/munge.pid" \
    --log-file="$home/munge.log" --seed-file="$home/munge.seed"
mkdir state n1 n2 work
export SLURM_CONF=$home/slurm.conf
cat > slurm.conf <<CONF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/%n
SlurmctldPidFile=$home/controller.pid
SlurmdPidFile=$home/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
AuthInfo=socket=$home/munge,cred_expire=5
SlurmdTimeout=10
NodeName=n1 NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=7001 CPUs=1
NodeName=n2 NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=7002 CPUs=1
PartitionName=all Nodes=n1,n2 Default=YES State=UP
CONF
slurmctld -D > controller.log 2>&1 &
slurmd -D -N n1 > n1.log 2>&1 &
slurmd -D -N n2 > n2.log 2>&1 &
second=$!

# Waits for up to a minute until a command prints something.
await() {
    for _ in $(seq 600); do
        [ -n "$(eval "$1" 2> /dev/null)" ] && return
        sleep 0.1
    done
    echo "failed: nothing came of $1" >&2
    tail "$home"/*.log >&2
    exit 1
}
verdicts() {
    python3 -c 'import json, sys; [print(*map(json.loads(line).get, ["file", "name", "status"])) for line in sys.stdin]' | sort
}
await 'sinfo --noheader --states idle --format %D | grep 2'
cd work

mkdir tiny
for number in $(seq 12); do
    echo "(assert (distinct $number $number)) (check-sat)" > "tiny/$number.smt2"
done
start=$(date +%s.%N)
[ "$("$proofmend" prove tiny --slurm --json | grep -c '"proved"')" = 12 ]
python3 -c "print(f'ok: 12 trivial shards on 2 nodes take {($(date +%s.%N) - $start) / 6:.2f} s each')"
[ "$("$proofmend" bench tiny/1.smt2 --against z3 --slurm --json | grep -c '"proved"')" = 2 ]
echo "ok: bench"

export PROOFMEND_CACHE=$home/cache
mkdir corpus
for number in $(seq 10); do
    cat > "corpus/F$number.v" <<COQ
Lemma l : forall n, n + $number * 0 = n. Proof. intros n. induction n. - reflexivity. - simpl. auto. Qed.
Lemma m (P : Prop) : P -> P /\ $number = $number. Proof. intros. split. auto. auto. Qed.
COQ
done
printf 'module M\ngoal g: 1 = 1\nend\n' > corpus/m.mlw
learn() {
    "$proofmend" learn "$@" --slurm --out models > learn.log 2>&1 || { cat learn.log; exit 1; }
}
# This Coq works only inside a job, but for questions such as its version.
mkdir bin
printf '#!/bin/sh\n[ -n "$SLURM_JOB_ID" ] || [ $# = 1 ] || exit 1\nexec %s "$@"\n' \
    "$(command -v coqidetop.opt coqidetop | head -1)" > bin/coqidetop
chmod +x bin/coqidetop
COQBIN=$PWD/bin learn corpus/*.v --method qedcartographer --width 9 --budget 60s
grep -q 'the buffers hold [1-9]' learn.log
COQBIN=$PWD/bin learn corpus/F[12].v --budget 60s
grep -q 'critic: [1-9].* from 4 proofs' learn.log
echo "ok: Coq's actors feed one learner, which runs no Coq itself"
learn corpus/m.mlw tiny --budget 20s --timeout 1
[ -s models/why3-search.model ] && [ -s models/strategy.smt2 ] || exit 1
echo "ok: learning on Why3 and SMT-LIB"

mkdir "my files"
cp "$examples"/*.{v,mlw,smt2} "my files"
{ "$proofmend" prove "my files" --no-cache --json || true; } | verdicts > local
"$proofmend" prove "my files" --slurm --json > /dev/null &
coordinator=$!
await 'ls .proofmend-slurm/*/*.result'
kill -TERM $coordinator
wait $coordinator || true
await '[ -z "$(squeue --noheader)" ] && ls .proofmend-slurm/*/*.result'
echo "ok: an interrupt cancels the jobs, and keeps the results so far"

{ "$proofmend" prove "my files" --slurm --json || true; } | verdicts > cluster &
coordinator=$!
await 'squeue --noheader --states running --nodelist n2'
job=$(squeue --noheader --states running --nodelist n2 --format %A)
pkill -KILL -f "slurmstepd: .$job" || true
for process in $(grep -laz '^SLURMD_NODENAME=n2$' /proc/[0-9]*/environ 2> /dev/null | cut -d/ -f3); do
    kill -KILL "$process" 2> /dev/null || true
done
kill -KILL $second
wait $coordinator
[ -s local ] && diff local cluster && [ ! -e .proofmend-slurm ] || exit 1
echo "ok: the rerun has the $(wc -l < local) verdicts of a local run, though a node was killed"
