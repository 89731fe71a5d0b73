#!/usr/bin/env bash
# Reproduce the paper's time and memory tables. See docs/spec.md, or run with --help.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib/common.sh"

if [[ ! -x /usr/bin/python3 ]]; then
    # Even Python is not installed for a run that has nothing to measure.
    [[ $* =~ --spec|open|packages || $(ls "$project_root") == *cpu20*.iso* ]] ||
        die "put your *cpu2006*.iso in $project_root, or run with --suite=open"
    install_packages python3
fi
MINESWEEPER_BUILD=$build_dir exec /usr/bin/python3 -B "$project_root/scripts/spec" "$@"
