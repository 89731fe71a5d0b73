#!/usr/bin/env bash
# Installs the linters and runs them on everything. --fix reformats first; --install only installs.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

install_packages git clang-format clang-tidy shellcheck python3-venv libcmocka-dev g++ \
    libjemalloc-dev libelf-dev libdw-dev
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
files 'src/*.c' 'scripts/*.c' |
    xargs -P "$(nproc)" -n 8 gcc -std=gnu11 -O2 -fsyntax-only -Wall -Wextra -Werror "${flags[@]}"
# Some architectures learn the page size only at run time, so nothing may need it as a constant.
files 'src/*.c' ':!src/arch' |
    xargs -P "$(nproc)" -n 8 gcc -std=gnu11 -fsyntax-only -Werror=vla "${flags[@]}" \
        -D'PAGE_BYTES=({ extern size_t page_bytes; page_bytes; })'
tidy() {
    xargs -P "$(nproc)" -I '{}' clang-tidy --quiet '{}' -- "$@" "${flags[@]}" 2>&1 |
        sed '/ generated\.$/d'
}
files '*.c' | tidy -std=gnu11
files '*.cpp' | tidy -std=gnu++17 -fsized-deallocation
echo 'The linters found nothing.'
