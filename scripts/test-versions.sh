#!/usr/bin/env bash
# Runs test programs with the provers of one Debian suite, in a root that is kept in target/suites. Run it as root.
# Usage: test-versions.sh SUITE PACKAGES MAKERS_DATA PROGRAM...
set -euo pipefail
suite=$1 packages=$2 data=$3
shift 3
project=$(realpath "$(dirname "$0")/..")
root=$project/target/suites/$suite

if [ ! -e "$root.ready" ]; then
    rm -rf "$root"
    mkdir -p "$root"
    mmdebstrap --variant=apt --skip=chroot/mount --include="$packages,python3,make,patch,procps" "$suite" "$root"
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
    inside sh -c "coqc --version | head -1; z3 --version; ! command -v why3 > /dev/null || why3 --version"
    status=0
    for program; do
        inside $program || status=1
    done
    exit $status' - "$root" "$project" "$data" "$@"
