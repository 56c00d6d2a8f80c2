#!/bin/sh
# usage: scripts/demo.sh PROGRAM FOLDER
# Hides a pulsar and a burst in noise and interference, and searches for them.
set -eu
program=$(realpath "$1")
mkdir -p "$2"
cd "$2"

unsweep() {
    printf '\n$ unsweep %s\n' "$*"
    "$program" "$@"
}

echo "Hidden in the data: a pulsar of period 0.0331 s at DM 57, and a burst at 21.5 s and DM 240."
unsweep simulate --duration 60 --pulsar 0.0331,57,0.05,25 --burst 21.5,240,0.002,20 --rfi --force -o sky.fil
unsweep search sky.fil --dm 0:300 --force -o search
printf '\nThe report is %s\n' "$PWD/search/report.html"
