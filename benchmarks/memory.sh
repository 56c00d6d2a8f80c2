#!/bin/sh
# usage: benchmarks/memory.sh PROGRAM
# Runs a range of settings on every path, and prints the planned and measured memory as CSV.
# Nothing else may be using the GPU.
set -eu
program=$1

measure() {
    "$program" memory --measure --csv --memory-limit 16G "$@"
}

measure --nsub 4,20 --ndm 10,80 --nforward 2,50 -N 65536 -c 8,1
{
    measure --nsub 20 --ndm 80 --nforward 100 -N 65536 -n 2048
    measure --nsub 4,20 --ndm 20 --nforward 2,10 -N 524288
    measure --nsub 20,200,488 --ndm 80 -b 4
    measure --for dedisperse --nsub 256 --dm 0:50:50 --ndm 64,512 --nforward 1,2 -N 16384,262144
} | grep -v '^path,'
