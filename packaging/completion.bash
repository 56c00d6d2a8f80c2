# Bash completion for unsweep. Commands, options and choices come from the program's own --help.

_unsweep() {
    local program=${1/#\~/$HOME} word=$2 before=$3 words help
    if ((COMP_CWORD == 1)); then
        words="$("$program" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }') --help --version"
    else
        help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE '^ +(-[^- ](, --[^ ]+)?|--[^ ]+)( [^ ]+)?')
        if [[ $word == -* ]]; then
            words="$(grep -oE ' --?[^ ,]+' <<<"$help") --help"
        elif [[ $before == -* ]]; then
            # A value written as one|two|three is a list of choices. Anything else falls back on file names.
            words=$(grep -F -e " $before " -e " $before, " <<<"$help" |
                awk '$NF ~ /^[a-z0-9]+\|/ { gsub(/\[[^]]*\]/, "", $NF); gsub(/\|/, " ", $NF); print $NF }')
        fi
    fi
    mapfile -t COMPREPLY < <(compgen -W "${words-}" -- "$word")
}

complete -o default -F _unsweep unsweep
