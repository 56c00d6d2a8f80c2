#!/bin/sh
# usage: manual.sh PROGRAM VERSION OUTPUT
# Writes the man page from the program's own --help, so that the two cannot disagree.
set -eu

# The first line is the usage, an indented line that starts with a dash is an option, and the example is last.
# shellcheck disable=SC2016 # awk's variables
to_roff='
{ gsub(/\\/, "\\e") }
NR == 1 { sub(/^usage: /, ""); gsub(/-/, "\\-"); print "\\fB" $0 "\\fR"; next }
/^$/ { print ".PP"; next }
/^example/ { print "Example:"; example = 1; next }
example { gsub(/-/, "\\-"); print ".IP\n\\&" substr($0, 3); next }
match($0, /^ +(-[^- ](, --[^ ]+)?|--[^ ]+)( [^ ]+)?/) {
    form = substr($0, 1, RLENGTH); help = substr($0, RLENGTH + 1)
    sub(/^ +/, "", form); sub(/^ +/, "", help); gsub(/-/, "\\-", form); gsub(/--/, "\\-\\-", help)
    print ".TP\n\\fB" form "\\fR\n\\&" help
    next
}
{ print "\\&" $0 }'

commands=$("$1" --help)
{
    cat <<END
.TH UNSWEEP 1 "" "unsweep $2"
.ad l
.nh
.SH NAME
unsweep \\- find pulsars and radio bursts
.SH SYNOPSIS
.B unsweep
.I COMMAND
.RI [ OPTION "]... [" INPUT ]...
.br
.B unsweep \\-\\-help
|
.B \\-\\-version
.SH DESCRIPTION
unsweep dedisperses and searches radio observations, on a GPU or on the CPU, inside a memory budget.
Options may stand before or after the inputs.
Several inputs are one observation, and their format is recognised from their content.
Results go to standard output; progress and messages go to standard error.
.SH COMMANDS
END
    for command in $(echo "$commands" | awk '/^  [a-z]/ { print $1 }'); do
        help=$("$1" "$command" --help)
        echo ".SS $command"
        printf '%s\n' "$help" | awk "$to_roff"
    done
    cat <<'END'
.SH EXIT STATUS
0 is success, 1 a failed run, and 2 wrong usage.
.SH SEE ALSO
The manual is in
.I share/doc/unsweep
under the prefix that unsweep was installed to.
END
} >"$3.partial"
mv "$3.partial" "$3"
