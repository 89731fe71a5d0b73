# shellcheck shell=bash
# Completion for minesweeper(1). It uses the helpers of the bash-completion package.

_minesweeper_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

_minesweeper_run() {
    local index
    for ((index = 2; index < COMP_CWORD; index++)); do
        case ${COMP_WORDS[index]} in
        --)
            _command_offset $((index + 1))
            return
            ;;
        # The shell splits words at '=', so a value may be several.
        -o | --options | --config | --library | =) [[ ${COMP_WORDS[index + 1]} == = ]] || ((index++)) ;;
        -*) ;;
        *)
            _command_offset "$index"
            return
            ;;
        esac
    done
    if [[ $prev == --config || $prev == --library ]]; then
        _filedir
    elif [[ $prev == -o || $prev == --options ]]; then
        _minesweeper_offer 'background= bad_free= cpus= crash_report= dangling= enabled= floor= freed= helpers=
            huge_pages= log= mode= origins= origins_sample= pacing= pins= policy= purge= reuse= scan= seccomp=
            stats= threshold= tracker= unmap= write_after_free='
        compopt -o nospace 2>/dev/null
    elif [[ $cur == -* ]]; then
        _minesweeper_offer '--options --config --library --help --'
    else
        _command_offset "$COMP_CWORD"
    fi
}

_minesweeper() {
    # shellcheck disable=SC2034 # _init_completion sets them all.
    local cur prev words cword split
    _init_completion -s || return
    case $cword:${words[1]}:$prev:$cur in
    1:*) _minesweeper_offer 'run status pins explain doctor --help --version' ;;
    *:run:*) _minesweeper_run ;;
    *:status:*:-*) _minesweeper_offer '--json --prometheus --by-unit --help' ;;
    *:status:*) _minesweeper_offer "$(cd /proc && echo [0-9]*)" ;;
    *:pins:--debug-dir:* | *:pins:--root:* | *:explain:--debug-dir:* | *:explain:--root:*) _filedir -d ;;
    *:pins:--core:*) _filedir ;;
    *:pins:*:-*) _minesweeper_offer '--json --core --debug-dir --root --help' ;;
    *:pins:*) _minesweeper_offer "$(cd /proc && echo [0-9]*)" ;;
    *:explain:*:-*) _minesweeper_offer '--debug-dir --root --help' ;;
    *:explain:*) _filedir ;;
    *:doctor:--config:* | *:doctor:--library:*) _filedir ;;
    *:doctor:*:-*) _minesweeper_offer '--config --config-only --library --help' ;;
    *:doctor:*) mapfile -t COMPREPLY < <(compgen -c -- "$cur") ;;
    esac
}

complete -F _minesweeper minesweeper
