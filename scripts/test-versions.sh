#!/usr/bin/env bash
# Runs test programs with the provers of one Debian suite, in a root that is kept in target/suites. Run it as root.
# Usage: test-versions.sh SUITE MAKERS_DATA PROGRAM...
set -euo pipefail
suite=$1 data=$2
shift 2
project=$(realpath "$(dirname "$0")/..")
root=$project/target/suites/$suite

if [ ! -e "$root.ready" ]; then
    rm -rf "$root"
    mkdir -p "$root"
    # Not every suite has cvc5, and a pattern may match nothing.
    mmdebstrap --variant=apt --skip=chroot/mount "$suite" "$root" \
        --include=coq,libcoq-stdlib,libcoq-hammer,eprover,ocaml-dune,why3,z3,cvc4,python3,patch,procps \
        --include='?exact-name(cvc5)'
    touch "$root.ready"
fi

# The mounts are private, and end with the tests.
exec unshare --mount --pid --fork bash -ec '
    root=$1 project=$2 data=$3
    shift 3
    mount -t proc proc "$root/proc"
    for folder in /dev "$project" "$data"; do
        mkdir -p "$root$folder"
        mount --bind "$folder" "$root$folder"
    done
    inside() { chroot "$root" env -i -C "$project/crates/proofmend" PATH=/usr/bin PROOFMEND_DATA="$data" "$@"; }
    inside sh -c "coqc --version | head -1; why3 --version; z3 --version"
    status=0
    for program; do
        inside $program || status=1
    done
    exit $status' - "$root" "$project" "$data" "$@"
