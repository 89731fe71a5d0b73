#!/usr/bin/env bash
# Installs what the tests need, builds, and runs them. --all adds the slow ones.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

lists=(packages.txt)
target=check
case ${1-} in
'') ;;
--all)
    lists+=(packages-slow.txt)
    target=check-all
    ;;
*) die "usage: $0 [--all]" ;;
esac

mapfile -t packages < <(listed_packages "${lists[@]}")
install_packages "${packages[@]}"
# An earlier configuration may have been made before the test packages were there.
if [[ -e $build_dir/Makefile ]]; then
    install_build_packages
    generate_configure
    configure_project
fi
build_project
# The guest tier runs this build too.
if [[ $target == check-all ]] && ! is_arm64_machine; then
    "$project_root/scripts/cross.sh" check-programs
fi
make -C "$build_dir" -j "$(nproc)" "$target"
