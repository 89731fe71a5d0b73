#!/usr/bin/env bash
# Usage: dependencies.sh [--suite=cpu2006|cpu2017|open]...
# Installs the Debian packages that the build and do_all.sh need, with sudo if necessary.
# The default suite is cpu2006, as in do_all.sh. See docs/spec.md.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/lib/common.sh"

suites=()
while (($#)); do
    case $1 in
    -h | --help)
        sed -n 's/^# //p; /^set/q' "${BASH_SOURCE[0]}"
        exit
        ;;
    --suite=?*) suites+=("${1#*=}") ;;
    --suite)
        (($# > 1)) || die 'a name must follow --suite; see --help'
        suites+=("$2")
        shift
        ;;
    *) die "unknown argument $1; see --help" ;;
    esac
    shift
done

# do_all.sh knows the suites and what each needs. It goes first, to refuse a wrong name early.
for suite in "${suites[@]:-cpu2006}"; do
    "$project_root/scripts/do_all.sh" --suite="$suite" packages
done
install_build_packages
