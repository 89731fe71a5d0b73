#!/usr/bin/env bash
# Installs what is missing, builds, and runs a program protected. With no program, runs a demo.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

case ${1-} in
-h | --help)
    echo "usage: $0 [PROGRAM [ARG]...]"
    exit
    ;;
--) shift ;;
esac

build_project
preload=$build_dir/lib/minesweeper.so
if [[ $preload == *[[:space:]]* ]]; then
    # LD_PRELOAD splits at spaces, and the search path does not.
    export LD_LIBRARY_PATH=$build_dir/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    preload=minesweeper.so
fi
[[ $build_dir != *[:\;]* ]] || die "the loader cannot use a path with ':' or ';': $build_dir"

if (($# == 0)); then
    printf 'Without MineSweeper: '
    "$build_dir/demo"
    printf 'With MineSweeper:    '
    set -- "$build_dir/demo"
fi
command -v -- "$1" >/dev/null || die "no such program: $1"
LD_PRELOAD=$preload${LD_PRELOAD:+:$LD_PRELOAD} exec -- "$@"
