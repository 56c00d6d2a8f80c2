#!/bin/sh
# usage: archive.sh FOLDER NAME
# Packs the sources as FOLDER/NAME.tar.gz: the files that git tracks, or outside git all but the build folders.
set -eu
cd "$(dirname "$0")/.."
if [ -e .git ]; then
    git ls-files -z
else
    find . \( -path './build*' -o -samefile "$1" -o -name __pycache__ \) -prune -o -type f -printf '%P\0'
fi | tar --create --gzip --file "$1/$2.tar.gz" --null --files-from - --transform "s,^,$2/,S" --owner 0 --group 0
echo "Wrote $1/$2.tar.gz"
