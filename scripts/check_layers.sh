#!/usr/bin/env bash
# Checks the layout of the library's sources, as docs/design.md describes it.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"
cd "${1-$project_root}"

# From the bottom up.
layers=(base arch os proc elf config telemetry space backend heap quarantine pacing stop barrier
    registry crew poison sweep inspect diagnose runtime api interpose)
most_sources=16

for folder in src/*/; do
    [[ " ${layers[*]} cli " == *" $(basename "$folder") "* ]] || die "$folder is not a known layer"
done
for ((index = 0; index < ${#layers[@]}; index++)); do
    folder=src/${layers[index]}
    for higher in "${layers[@]:index+1}" cli; do
        ! grep -rn "#include \"$higher/" "$folder" || die "that include points up"
    done
    while IFS= read -r part; do
        (($(find "$part" -maxdepth 1 -name '*.c' | wc -l) <= most_sources)) ||
            die "$part has more than $most_sources sources"
    done < <(find "$folder" -type d)
done

# Only src/arch may know the processor. __asm__(mangled) merely names a C++ operator's symbol.
assembly='\b(asm|__asm|__asm__|DEFINE_IN_ASSEMBLY)\b'
intrinsics='intrin\.h|__builtin_(ia32|cpu)_|\b_mm[0-9]*_|\b__m(128|256|512)|CPU_FEATURE_'
intrinsics+='|arm_(neon|sve|acle)\.h|\bHWCAP2?_'
names='[xX]86|amd64|[aA]arch64|AARCH64|avx|AVX|AUDIT_ARCH_|uc_mcontext|\bREG_[A-Z0-9]+\b'
conditions='^\s*#\s*(el)?if.*(arm|ARM|ARCH|NEON|SSE|i386|\bSYS_|__NR_)'
! grep -rnE --include='*.[ch]' --exclude-dir=arch "$assembly|$intrinsics|$names|$conditions" src |
    grep -vF '__asm__(mangled)' || die 'that belongs in src/arch'
