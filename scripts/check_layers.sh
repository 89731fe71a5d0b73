#!/usr/bin/env bash
# Checks the layout of the library's sources, as docs/design.md describes it.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"
cd "${1-$project_root}"

# From the bottom up.
layers=(base arch os proc elf config telemetry space backend heap quarantine pacing stop sweep
    diagnose runtime api interpose)
most_sources=16

for folder in src/*/; do
    [[ " ${layers[*]} cli " == *" $(basename "$folder") "* ]] || die "$folder is not a known layer"
done
for ((index = 0; index < ${#layers[@]}; index++)); do
    folder=src/${layers[index]}
    for higher in "${layers[@]:index+1}" cli; do
        ! grep -rn "#include \"$higher/" "$folder" || die "that include points up"
    done
    (($(find "$folder" -name '*.c' | wc -l) <= most_sources)) ||
        die "$folder has more than $most_sources sources"
done
