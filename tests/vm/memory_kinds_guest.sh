#!/bin/sh
# Process 1 of the machine that memory_kinds.sh boots: pointers in swap, hugetlb and secret memory.
[ $$ = 1 ] || {
    echo 'memory_kinds_guest.sh: only memory_kinds.sh can run this' >&2
    exit 1
}
# shellcheck source=tests/vm/checks.sh
. /checks.sh

# A race needs many sweeps to show. Where nothing moves, the first sweep decides.
FEW_SWEEPS=2
MANY_SWEEPS=40

# check_pair OPTIONS PROGRAM SCENARIO SWEEPS ARGUMENTS...: the check and its control.
check_pair() {
    pair_options=$1 pair_program=$2 scenario=$3
    shift 3
    check "$pair_options" withheld "$pair_program" "$scenario" keep "$@"
    check "$pair_options" reissued "$pair_program" "$scenario" drop "$@"
}

check_both_modes() {
    check_pair mode=fully-concurrent "$@"
    case $* in
    # Soft-dirty bits are read from pagemap, so these fall back to another tracker.
    *setuid | *chroot) check_pair mode=mostly-concurrent "$@" ;;
    *) check_pair $SOFT_DIRTY "$@" ;;
    esac
}

check_swapped() {
    for confinement in unconfined setuid chroot; do
        for place in small_block large_block private shared tmpfs_file dev_shm_file; do
            check_both_modes swap stays_in_swap $FEW_SWEEPS $place $confinement
        done
    done
}

check_paging() {
    check_both_modes swap paged_in_and_out $MANY_SWEEPS shared unconfined
    check_both_modes swap paged_in_and_out $MANY_SWEEPS tmpfs_file unconfined
    check_both_modes swap paged_in_and_out $MANY_SWEEPS private setuid
    check_both_modes swap paged_in_and_out $MANY_SWEEPS large_block setuid
    check_both_modes swap paged_in_and_out $MANY_SWEEPS private chroot
    check_both_modes swap beside_a_neighbour $MANY_SWEEPS
}

check_moved() {
    check_both_modes swap moved_by_mremap $MANY_SWEEPS shared unconfined
    for confinement in unconfined setuid; do
        check_both_modes swap moved_by_mremap $MANY_SWEEPS private $confinement
        check_both_modes swap moved_by_realloc $MANY_SWEEPS large_block $confinement
    done
}

check_hugetlb() {
    for place in shared memfd system_v hugetlbfs_file; do
        check_both_modes hugetlb inherited $FEW_SWEEPS $place
    done
    check_pair $SOFT_DIRTY hugetlb moving $MANY_SWEEPS private
    # The default mode misses this pointer, which shows that it is the stop that finds it.
    check mode=fully-concurrent reissued hugetlb moving keep 1000 private
}

check_secret() {
    for way in accessible inherited inaccessible; do
        check_both_modes secret $way $FEW_SWEEPS
    done
}

# A RAM disk writes synchronously, so a page has left the swap cache when MADV_PAGEOUT returns.
prepare_machine() {
    insmod /brd.ko rd_nr=1 rd_size=65536 && mkswap /dev/ram0 >/dev/null && swapon /dev/ram0 &&
        mkdir /dev/shm /tmpfs /hugetlbfs /empty &&
        mount -t tmpfs none /dev/shm && mount -t tmpfs none /tmpfs &&
        mount -t hugetlbfs none /hugetlbfs && echo 8 >/proc/sys/vm/nr_hugepages
}

prepare_machine || exit
for group in $(echo "$CHECK_GROUPS" | tr , ' '); do "check_$group"; done
finish
