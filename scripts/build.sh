#!/usr/bin/env bash
# Installs what the build needs and builds into build/, or into $MINESWEEPER_BUILD.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

build_project
