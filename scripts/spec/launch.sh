#!/bin/sh
# launch.sh PRELOAD COMMAND...: the `submit` command of our SPEC configs.
#
# The libraries lie beside this file. They are found through LD_LIBRARY_PATH, which unlike
# LD_PRELOAD may hold a space. do_all.sh sets MINESWEEPER_SPEC_RECORDS to have the RSS traced.
set -eu
here=${0%/*}
preload=LD_PRELOAD=$1
search=LD_LIBRARY_PATH=$here${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
shift

[ -n "${MINESWEEPER_SPEC_RECORDS:-}" ] || exec env "$preload" "$search" "$@"

# A benchmark may be several commands, which run one after another.
number=1000
while [ -e "$MINESWEEPER_SPEC_RECORDS/record.$number" ]; do number=$((number + 1)); done
exec "$here/watch" "$MINESWEEPER_SPEC_RECORDS/record.$number" "$preload" "$search" -- "$@"
