#!/bin/sh
# Prints the prerm of a package, given the folder that holds its files. The script must stand alone.
set -eu

libraries=$(cd "$1" && find usr/lib -name 'libminesweeper*.so*' -printf ' /%p')
printf '#!/bin/sh\nset -e\n\n'
sed '/^# shellcheck shell=/d' "$(dirname "$0")/../packaging/forget_preload.sh"
cat <<END

if [ "\$1" = remove ]; then
    forget_preload "\${DPKG_ROOT-}"$libraries
fi

#DEBHELPER#
END
