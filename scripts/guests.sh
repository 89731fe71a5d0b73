#!/usr/bin/env bash
# Tests in real systems under qemu: see docs/testing.md.
#   guests.sh [PYTEST_FLAG...]                    installs, builds, and runs the whole guest tier
#   guests.sh run [FLAG...] GUEST COMMAND...      runs a command in a guest, on the present build
#   guests.sh pytest [FLAG...] GUEST ARGUMENT...  runs pytest there
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"
# shellcheck source=scripts/lib/arm64.sh
source "$(dirname "$0")/lib/arm64.sh"

export MINESWEEPER_BUILD=$build_dir PYTHONDONTWRITEBYTECODE=1
case ${1-} in
run | pytest)
    PYTHONPATH=$project_root/tests exec /usr/bin/python3 "$project_root/tests/vm/command.py" "$@"
    ;;
-h | --help)
    sed -n 's/^#\( \|$\)//p; /^set/q' "$0"
    exit
    ;;
esac

install_packages g++ libcmocka-dev python3-pytest busybox e2fsprogs qemu-system-arm qemu-user
# For the kernels that are built from source.
install_packages bc bison flex xz-utils
build_project
quietly make -C "$build_dir" -j "$(nproc)" check-programs
if ! is_arm64_machine; then
    install_packages qemu-system-x86 debootstrap
    install_arm64_tools
    build_for_arm64 check-programs
fi
exec /usr/bin/python3 -m pytest -v -rPsfE --tb=short -m tier "$project_root/tests/vm/test_tier.py" "$@"
