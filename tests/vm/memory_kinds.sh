#!/usr/bin/env bash
# Usage: memory_kinds.sh [swapped|paging|moved|hugetlb|secret]...
# Runs those groups of memory_kinds_guest.sh, or all, under Debian's kernel. Run make check first.
set -euo pipefail
# shellcheck source=tests/vm/machine.sh
source "$(dirname "$0")/machine.sh"

known=(swapped paging moved hugetlb secret)
groups=
for group in "${@:-${known[@]}}"; do
    [[ " ${known[*]} " == *" $group "* ]] || die "the groups are: ${known[*]}"
    groups+=$group,
done
build_guest "$project_root/tests/vm/memory_kinds_guest.sh" "$build_dir"/tests/vm/{swap,hugetlb,secret}
# khugepaged would bring pages back from swap. The rest spares the emulator work: with random
# addresses, it translates each program afresh at every start.
boot_guest secretmem.enable=1 transparent_hugepage=never mitigations=off norandmaps \
    init_on_alloc=0 "CHECK_GROUPS=$groups"
