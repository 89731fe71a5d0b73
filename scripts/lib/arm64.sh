# shellcheck shell=bash
# shellcheck disable=SC2154 # common.sh sets build_dir and project_root.
# Debian's cross compiler for arm64, and the libraries to link with. Source common.sh first.

arm64_triplet=aarch64-linux-gnu
arm64_build_dir=$(realpath -m "${MINESWEEPER_ARM64_BUILD:-$build_dir/arm64}")
arm64_sysroot=$(realpath -m "${MINESWEEPER_ARM64_SYSROOT:-$build_dir/arm64-sysroot}")
arm64_libraries=(libc6-dev libstdc++6 libjemalloc-dev libelf-dev libdw-dev libcmocka-dev)
cross_compilers=("gcc-$arm64_triplet" "g++-$arm64_triplet")
if is_arm64_machine; then cross_compilers=(); fi

# Unpacks the libraries, from this machine's apt sources, into the folder $1/root. apt keeps its
# state in $1, so the machine's own architectures and packages stay as they are.
unpack_arm64_libraries() {
    local work=$1 package link
    local apt=(apt-get -qq -oAPT::Architecture=arm64 -oAPT::Architectures=arm64 -oAcquire::Retries=3
        "-oDir::State::Lists=$work/lists" -oDir::State::Status=/dev/null "-oDir::Cache=$work"
        -oAcquire::GzipIndexes=false -oAcquire::IndexTargets::deb::DEP-11::DefaultEnabled=false
        -oDebug::NoLocking=true)
    mkdir -p "$work/lists/partial" "$work/archives/partial" "$work/root"
    # One source without arm64 fails the update, though the others may have what we need.
    "${apt[@]}" update >/dev/null 2>&1 || true
    quietly "${apt[@]}" install -y --download-only --no-install-recommends "${arm64_libraries[@]}"
    for package in "$work"/archives/*.deb; do
        dpkg-deb --extract "$package" "$work/root"
    done
    # Since Debian 13, the packages rely on this link.
    [[ -e $work/root/lib ]] || ln -s usr/lib "$work/root/lib"
    find "$work/root" -lname '/*' | while IFS= read -r link; do
        ln -sfnr "$work/root$(readlink "$link")" "$link"
    done
}

# The sysroot appears whole or not at all.
make_arm64_sysroot() (
    mkdir -p "$(dirname "$arm64_sysroot")"
    exec {lock}>"$arm64_sysroot.lock"
    flock "$lock"
    [[ ! -d $arm64_sysroot ]] || exit 0
    echo "Unpacking arm64 libraries into $arm64_sysroot" >&2
    work=$(mktemp -d "$arm64_sysroot.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    unpack_arm64_libraries "$work"
    mv "$work/root" "$arm64_sysroot"
)

install_arm64_tools() {
    if is_arm64_machine; then
        install_build_packages
        install_packages libcmocka-dev
    else
        install_packages "${cross_compilers[@]}" make autoconf automake libtool pkg-config qemu-user
        make_arm64_sysroot
    fi
}

configure_for_arm64() {
    [[ $arm64_sysroot != *[[:space:]]* ]] ||
        die 'set MINESWEEPER_ARM64_SYSROOT to a path without spaces'
    (cd "$arm64_build_dir" && quietly "$(realpath --relative-to=. "$project_root")/configure" \
        --host="$arm64_triplet" CC="$arm64_triplet-gcc --sysroot=$arm64_sysroot" \
        CXX="$arm64_triplet-g++ --sysroot=$arm64_sysroot" \
        PKG_CONFIG_LIBDIR="$arm64_sysroot/usr/lib/$arm64_triplet/pkgconfig" \
        PKG_CONFIG="env PKG_CONFIG_SYSROOT_DIR=$arm64_sysroot pkg-config")
}

# Passes its arguments to make.
build_for_arm64() {
    mkdir -p "$arm64_build_dir" || die "cannot create $arm64_build_dir"
    generate_configure
    if [[ ! -e $arm64_build_dir/Makefile ]]; then
        echo "Building MineSweeper for arm64 in $arm64_build_dir" >&2
        if is_arm64_machine; then
            build_dir=$arm64_build_dir configure_project || exit
        else
            configure_for_arm64 || exit
        fi
    fi
    quietly make -C "$arm64_build_dir" -j "$(nproc)" "$@"
}

# Prints the words to put before an arm64 program that was built here, to run it.
arm64_runner() {
    is_arm64_machine || echo "qemu-aarch64 -cpu max,pauth-impdef=on -L $arm64_sysroot"
}
