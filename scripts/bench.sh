#!/usr/bin/env bash
# Compare MineSweeper with other allocators. See docs/benchmarking.md, or run with --help.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib/common.sh"

[[ -x /usr/bin/python3 ]] || install_packages python3
MINESWEEPER_BUILD=$build_dir exec /usr/bin/python3 -B "$project_root/scripts/bench" "$@"
