# shellcheck shell=bash
# Set-up shared by the scripts. Progress goes to stderr: stdout belongs to the user's program.

project_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build_dir=${MINESWEEPER_BUILD:-$project_root/build}
build_packages=(gcc g++ libc6-dev make autoconf automake libtool pkg-config libjemalloc-dev
    libelf-dev libdw-dev)

die() {
    printf '%s: %s\n' "$(basename "$0")" "$*" >&2
    exit 1
}

is_arm64_machine() {
    [[ $(uname -m) == aarch64 ]]
}

enabled_units() {
    [[ -d /run/systemd/system ]] || return 0
    systemctl list-unit-files --state=enabled --type=service,socket --no-legend | cut -d ' ' -f 1 | sort
}

# Installs those of the named Debian packages that are missing.
install_packages() {
    local package missing=() as_root=()
    if ! command -v dpkg-query >/dev/null; then
        printf 'Not Debian or Ubuntu; assuming that these are installed: %s\n' "$*" >&2
        return 0
    fi
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    printf 'Installing %s\n' "${missing[*]}" >&2
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq
        -o DPkg::Lock::Timeout=600)
    # A machine for CI need not survive a power cut.
    [[ ${CI-} != true ]] || apt+=(-o DPkg::Options::=--force-unsafe-io)
    # One unreachable source fails the update, though the others may have what we need.
    "${apt[@]}" update >&2 </dev/null || true
    local units_before unit
    units_before=$(enabled_units)
    # The tests start their own servers, on loopback: the packages' are not wanted.
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null </dev/null ||
        die "could not install ${missing[*]}"
    for unit in $(comm -13 <(echo "$units_before") <(enabled_units)); do
        printf 'Stopping and disabling %s, which the new packages enabled\n' "$unit" >&2
        "${as_root[@]}" systemctl disable --now --quiet "$unit" >&2 || true
    done
}

# Prints the packages that these files of tests/ list, one on each line.
listed_packages() {
    (cd "$project_root/tests" && grep -hv '^#' "$@") | tr -s ' ' '\n' | grep .
}

# Runs a build step, showing its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) || die "$output"$'\n'"failed: $*"
}

# Ubuntu 22.04 and Debian 11 have jemalloc 5.2.
needs_bundled_jemalloc() {
    ! pkg-config --atleast-version=5.3 jemalloc
}

install_build_packages() {
    install_packages "${build_packages[@]}"
    if needs_bundled_jemalloc; then install_packages git ca-certificates; fi
}

generate_configure() {
    [[ -e $project_root/configure ]] || quietly autoreconf -i "$project_root"
}

configure_project() {
    local flags=()
    if needs_bundled_jemalloc; then
        [[ -e $project_root/jemalloc-submodule/configure.ac ]] ||
            quietly git -C "$project_root" submodule update --init --checkout jemalloc-submodule
        flags=(--with-bundled-jemalloc)
    fi
    (cd "$build_dir" && quietly "$(realpath --relative-to=. "$project_root")/configure" "${flags[@]}")
}

build_project() {
    install_build_packages
    mkdir -p "$build_dir" || die "cannot create $build_dir"
    build_dir=$(cd "$build_dir" && pwd)
    generate_configure
    if [[ ! -e $build_dir/Makefile ]]; then
        echo "Building MineSweeper in $build_dir" >&2
        configure_project || exit
    fi
    quietly make -C "$build_dir" -j "$(nproc)"
}
