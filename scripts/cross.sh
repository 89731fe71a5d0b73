#!/usr/bin/env bash
# Installs Debian's cross compiler and builds for arm64, into build/arm64 or $MINESWEEPER_ARM64_BUILD.
# On an arm64 machine it uses the machine's own compiler. See docs/testing.md.
#   cross.sh [MAKE_ARGUMENT...]           builds the libraries and the command, or other targets
#   cross.sh --check [MAKE_ARGUMENT...]   also runs the unit tests, under qemu-user
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"
# shellcheck source=scripts/lib/arm64.sh
source "$(dirname "$0")/lib/arm64.sh"

case ${1-} in
-h | --help) sed -n 's/^#\( \|$\)//p; /^set/q' "$0" ;;
--check)
    install_arm64_tools
    build_for_arm64 "${@:2}"
    make -s -C "$arm64_build_dir" -j "$(nproc)" check-TESTS LOG_COMPILER="$(arm64_runner)" "${@:2}"
    ;;
--*) die "unknown option $1; see --help" ;;
*)
    install_arm64_tools
    build_for_arm64 "$@"
    ;;
esac
