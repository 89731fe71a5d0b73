# shellcheck shell=sh
# What process 1 of every guest starts with: a minimal system, and the way to run and count checks.
export PATH=/bin
/bin/busybox --install -s /bin
mkdir -p /proc /dev /tmp
mount -t proc proc /proc
mount -t devtmpfs dev /dev
echo "guest: Linux $(uname -r)"

SOFT_DIRTY=mode=mostly-concurrent,tracker=soft-dirty
failed=0

# Sets stats to the counters in a file, and fails if it holds anything else. Like check, it uses only
# built-in commands, because a new process costs the emulator more than most checks do.
read_stats() {
    stats=
    while IFS= read -r line || [ -n "$line" ]; do
        case $line in
        'minesweeper: stats '*) stats="$stats ${line#minesweeper: stats }" ;;
        *) return 1 ;;
        esac
    done <"$1"
}

# check OPTIONS OUTPUT PROGRAM ARGUMENTS...: wants that output, complete sweeps and no message.
check() {
    options=$1 wanted=$2 program=$3
    shift 3
    counters='protection=active incomplete_sweeps=0 failed_stops=0'
    [ "$options" != "$SOFT_DIRTY" ] || counters="$counters tracker=soft-dirty"
    IFS=. read -r began _ </proc/uptime
    verdict=ok
    output=$(MINESWEEPER_OPTIONS="stats=1,$options" LD_PRELOAD=/tests/minesweeper.so \
        "/tests/$program" "$@" 2>/tmp/errors) || verdict=FAILED
    [ "$output" = "$wanted" ] || verdict=FAILED
    read_stats /tmp/errors || verdict=FAILED
    for counter in $counters; do
        case "$stats " in *" $counter "*) ;; *) verdict=FAILED ;; esac
    done
    summary=
    for counter in $stats; do
        case $counter in mode=* | tracker=* | stops=*) summary="$summary $counter" ;; esac
    done
    IFS=. read -r ended _ </proc/uptime
    echo "$verdict: $program $*: $output (${summary# }, $((ended - began)) s)"
    [ $verdict != ok ] || return 0
    cat /tmp/errors
    failed=$((failed + 1))
}

# The end of process 1 is a panic, which ends qemu.
finish() {
    echo "guest: $failed failed"
    sleep 1
}
