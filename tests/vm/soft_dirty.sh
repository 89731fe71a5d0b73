#!/usr/bin/env bash
# Usage: soft_dirty.sh [SWEEPS]
# Runs guest.sh under Debian's kernel, which has soft-dirty bits. Run make check first.
set -euo pipefail
# shellcheck source=tests/vm/machine.sh
source "$(dirname "$0")/machine.sh"

sweeps=${1-1000}
[[ $# -le 1 && $sweeps =~ ^[1-9][0-9]*$ ]] || die 'the only argument is a number of sweeps'
build_guest "$project_root/tests/vm/guest.sh" \
    "$build_dir"/tests/preload/{moving,roots,quarantine,shortcuts} "$build_dir"/tests/operate/subject
boot_guest "SWEEPS=$sweeps"
