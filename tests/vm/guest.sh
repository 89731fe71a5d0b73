#!/bin/sh
# Process 1 of the machine that soft_dirty.sh boots. It prints a line for each check.
[ $$ = 1 ] || {
    echo 'guest.sh: only soft_dirty.sh can run this' >&2
    exit 1
}
# shellcheck source=tests/vm/checks.sh
. /checks.sh

check $SOFT_DIRTY withheld moving moving table_and_registers "$SWEEPS"
for way in in_general_register in_vector_register in_red_zone in_heap_table in_mapped_table \
    in_shared_table by_mremap by_realloc by_the_kernel through_new_threads; do
    check $SOFT_DIRTY withheld moving moving $way 20
done
check $SOFT_DIRTY withheld moving moving_in_child in_heap_table 20

# The controls. The table alone shows that it is the tracker that finds the pointer.
check $SOFT_DIRTY reissued moving moving nowhere 20
check mode=fully-concurrent reissued moving moving table_and_registers 1000
check mode=fully-concurrent reissued moving moving in_heap_table 1000

# Linux 6.1 has neither guards nor PAGEMAP_SCAN, so these take the older paths.
for root in global large_block protected_block inaccessible_mapping shared_mapping other_stack; do
    for size in 48 1048576; do
        check mode=fully-concurrent withheld roots $root $size keep
        check mode=fully-concurrent reissued roots $root $size drop
    done
done
for scenario in free_zeroes large_blocks_become_inaccessible purged_pages_become_inaccessible \
    calloc_ignores_writes_after_free shrunk_tail_stays_pinned; do
    check mode=fully-concurrent '' quarantine $scenario
done

check floor=1G withheld shortcuts pointer_in_freed_block 12000 3 keep
check floor=1G released shortcuts pointer_in_freed_block 12000 3 drop

# A program that fits under a real memory limit only if sweeps come sooner. The control cannot see
# the limit, and the kernel ends it.
mkdir -p /sys/fs/cgroup /groups
mount -t cgroup2 none /groups
echo +memory >/groups/cgroup.subtree_control
mkdir /groups/tight
echo 215M >/groups/tight/memory.max
crowd() {
    sh -c 'echo $$ >/groups/tight/cgroup.procs && exec "$@"' sh env MINESWEEPER_OPTIONS=threshold=25% \
        LD_PRELOAD=/tests/minesweeper.so /tests/subject crowd 160 4 >/dev/null 2>&1
    echo "$?"
}
unseen=$(crowd)
mount --bind /groups /sys/fs/cgroup
seen=$(crowd)
echo "memory limit: exit status $seen if seen, $unseen if not"
[ "$seen $unseen" = '0 137' ] || failed=$((failed + 1))

finish
