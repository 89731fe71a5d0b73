#!/usr/bin/env bash
# Installs what the tests need, builds, and runs them. --all adds the slow ones.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

lists=("$project_root"/tests/packages.txt)
target=check
case ${1-} in
'') ;;
--all)
    lists+=("$project_root"/tests/packages-slow.txt)
    target=check-all
    ;;
*) die "usage: $0 [--all]" ;;
esac

mapfile -t packages < <(grep -hv '^#' "${lists[@]}" | tr -s ' ' '\n' | grep .)
install_packages "${packages[@]}"
build_project
# The first configuration may have been made before the test packages were there.
configure_project
# The guest tier runs this build too.
if [[ $target == check-all ]] && ! is_arm64_machine; then
    "$project_root/scripts/cross.sh" check-programs
fi
make -C "$build_dir" -j "$(nproc)" "$target"
