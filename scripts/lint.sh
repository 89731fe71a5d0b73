#!/usr/bin/env bash
# Installs the linters and runs them on everything. --fix reformats first; --install only installs.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"
# shellcheck source=scripts/lib/arm64.sh
source "$(dirname "$0")/lib/arm64.sh"

mapfile -t packages < <(listed_packages packages-lint.txt)
install_packages "${packages[@]}" "${cross_compilers[@]}"
tools=$build_dir/lint-tools
if [[ ! -x $tools/bin/mypy ]]; then
    quietly /usr/bin/python3 -m venv "$tools"
    quietly "$tools/bin/pip" install ruff==0.12.0 mypy==1.16.1 matplotlib
fi
[[ ${1-} != --install ]] || exit 0

cd "$project_root"
files() { git ls-files --cached --others --exclude-standard -- "$@"; }
mapfile -t c_family < <(files '*.c' '*.h' '*.cpp')
mapfile -t shell < <(files '*.sh' '*.bash' .ci/run)
ruff=("$tools/bin/ruff" --config scripts/ruff.toml)
export RUFF_NO_CACHE=true

if [[ ${1-} == --fix ]]; then
    clang-format -i "${c_family[@]}"
    "${ruff[@]}" check --quiet --fix-only scripts tests
    "${ruff[@]}" format --quiet scripts tests
fi

clang-format --dry-run -Werror "${c_family[@]}"
shellcheck -x "${shell[@]}"
"${ruff[@]}" check scripts tests
"${ruff[@]}" format --check scripts tests
files 'scripts/*.py' | xargs "$tools/bin/mypy" --strict --cache-dir "$build_dir/mypy-cache"

scripts/check_layers.sh

flags=(-D_GNU_SOURCE -DPACKAGE_VERSION='"0"' -DSYSCONFDIR='"/etc"' -DLIBDIR='"/lib"'
    -DBINDIR='"/bin"' -Iinclude -Isrc -Itests)
warnings=(-std=gnu11 -O2 -fsyntax-only -Wall -Wextra -Werror "${flags[@]}")
each() { xargs -r -P "$(nproc)" "$@"; }
tidy() {
    each -I '{}' clang-tidy --quiet '{}' -- "$@" "${flags[@]}" 2>&1 | sed '/ generated\.$/d'
}

# A file is particular to an architecture if its path names that.
files 'src/*.c' 'scripts/*.c' ':!*x86_64*' | each -n 8 "$arm64_triplet-gcc" "${warnings[@]}"
if is_arm64_machine; then
    echo 'The files for x86-64 are linted only on an x86-64 machine.'
    foreign=':!*x86_64*'
else
    foreign=':!*aarch64*'
    files 'src/*.c' 'scripts/*.c' "$foreign" | each -n 8 gcc "${warnings[@]}"
    # The cross build lacks the programs that tests compile for themselves.
    files 'tests/*.c' | grep -v x86_64 |
        each -n 8 "$arm64_triplet-gcc" -std=gnu11 -fsyntax-only "${flags[@]}"
    files '*aarch64*.c' | tidy --target="$arm64_triplet" -std=gnu11
    files '*aarch64*.cpp' | tidy --target="$arm64_triplet" -std=gnu++17 -fsized-deallocation
fi
files '*.cpp' "$foreign" | tidy -std=gnu++17 -fsized-deallocation
files '*.c' "$foreign" | tidy -std=gnu11
echo 'The linters found nothing.'
