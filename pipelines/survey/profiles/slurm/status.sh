#!/bin/sh
# Tells Snakemake whether a Slurm job is running, a success or failed. It needs no accounting database.
state=$(squeue --noheader --states=all --format=%T --jobs="${1%%;*}" 2>&1)
case $state in
# Slurm forgets a job some minutes after its end. Snakemake then goes by whether the output is there.
COMPLETED | *"Invalid job id"* | "") echo success ;;
FAILED | CANCELLED | TIMEOUT | OUT_OF_MEMORY | NODE_FAIL | BOOT_FAIL | DEADLINE | PREEMPTED) echo failed ;;
*) echo running ;; # which covers a controller that did not answer
esac
