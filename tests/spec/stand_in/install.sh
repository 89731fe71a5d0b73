#!/bin/sh
# Stands in for the installer on SPEC's image: install.sh -f -d DESTINATION
set -eu
[ "$1 $2" = "-f -d" ]
case $3 in *" "*) echo "a space in the destination" && exit 1 ;; esac
mkdir -p "$3/bin" "$3/config" "$3/result"
cp benchmark.c "$3"
cp runspec.py "$3/bin/$(cat driver)"
touch "$3/bin/specperl"
cat >"$3/shrc" <<'END'
[ $# -eq 0 ] || exit 1
export SPEC="$PWD" PATH="$PWD/bin:$PATH"
END
