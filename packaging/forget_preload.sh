# shellcheck shell=sh
# forget_preload ROOT LIBRARY...
#
# Takes libraries that are about to be removed out of ROOT/etc/ld.so.preload, or the loader would
# complain at the start of every program. Other entries and comments stay as they are.
# ROOT is empty for this system. Each function runs in a subshell, to keep its variables to itself.

# Resolves the folder, so that /lib and /usr/lib agree, but not a link in the last place.
in_real_folder() (
    printf '%s/%s\n' "$(readlink -m -- "${1%/*}/")" "${1##*/}"
)

# Whether the path, or any link that it leads through, is among those being removed.
leads_to_removed() (
    path=$1
    for _ in 1 2 3 4 5 6 7 8; do
        path=$(in_real_folder "$root$path")
        printf '%s\n' "$removed" | grep -qxF -- "$path" && return 0
        target=$(readlink -- "$path") || return 1
        path=${path#"$root"}
        case $target in
        /*) path=$target ;;
        *) path=${path%/*}/$target ;;
        esac
    done
    return 1
)

# Whether the loader's cache, which holds paths as C strings, has a copy of that name that will stay.
has_other_copy() (
    grep -asz '^/' "$root/etc/ld.so.cache" | tr '\0' '\n' | {
        while IFS= read -r path; do
            [ "${path##*/}" = "$1" ] && [ -e "$root$path" ] && ! leads_to_removed "$path" && return 0
        done
        return 1
    }
)

is_removed_entry() (
    # shellcheck disable=SC2016 # The loader expands $LIB, to a folder that depends on the system.
    case $1 in
    /*'$LIB'* | /*'${LIB}'*)
        for folder in lib/x86_64-linux-gnu lib/aarch64-linux-gnu lib64 lib; do
            leads_to_removed "$(printf '%s\n' "$1" | sed "s,\${\{0\,1\}LIB}\{0\,1\},$folder,")" &&
                return 0
        done
        return 1
        ;;
    /*) leads_to_removed "$1" ;;
    */*) return 1 ;;
    *) printf '%s\n' "$removed" | sed 's,.*/,,' | grep -qxF -- "$1" && ! has_other_copy "$1" ;;
    esac
)

# Prints the line without those entries, or nothing if they were all that it had. As for the
# loader, blanks and colons separate entries, and # starts a comment.
without_removed_entries() (
    separators=$(printf ': \t')
    rest=${1%%#*} kept=
    comment=${1#"$rest"}
    while [ -n "$rest" ]; do
        entry=${rest%%["$separators"]*}
        rest=${rest#"$entry"}
        gap=${rest%%[!"$separators"]*}
        rest=${rest#"$gap"}
        if [ -z "$entry" ] || ! is_removed_entry "$entry"; then kept=$kept$entry$gap; fi
    done
    [ "$kept$comment" = "$1" ] && printf '%s\n' "$1" && return
    [ -n "$comment" ] || kept=${kept%"${kept##*[!"$separators"]}"}
    [ -z "$kept$comment" ] || printf '%s\n' "$kept$comment"
)

forget_preload() (
    root=$(readlink -m -- "$1/")
    root=${root%/}
    shift
    list=$root/etc/ld.so.preload
    [ -f "$list" ] && [ -r "$list" ] || return 0
    file=$(readlink -f -- "$list")
    if [ "${file#"$root"/}" = "$file" ]; then
        echo "minesweeper: $list leads out of $root, so it was not checked for the library" >&2
        return 0
    fi
    removed=$(for library; do in_real_folder "$root$library"; done)
    kept=$(while IFS= read -r line || [ -n "$line" ]; do
        without_removed_entries "$line"
    done <"$list")
    [ "$kept" != "$(cat -- "$list")" ] || return 0
    # Every program that starts reads the list, so none may find it half written.
    if cp -p -- "$file" "$file.new-$$" &&
        { [ -z "$kept" ] || printf '%s\n' "$kept"; } >"$file.new-$$" &&
        mv -f -- "$file.new-$$" "$file"; then
        echo "minesweeper: took the library out of $list; it no longer protects new programs" >&2
    else
        rm -f -- "$file.new-$$"
        echo "minesweeper: cannot change $list; take the library out of it first" >&2
        return 1
    fi
)
