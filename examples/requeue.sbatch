#!/bin/bash
# A Slurm job that puts itself back in the queue shortly before its time is up.
#
#     sbatch requeue.sbatch python train.py --epochs 100000
#
# The training may be killed at any moment, in mid-save too, here or by preemption. The next
# allocation resumes from the last whole checkpoint, on whichever nodes it gets.
#
# With CKPTSAFE_SPOOL=/tmp in sbatch's environment, saves go to the node's own disk first. The job
# then uses the time from the signal on to drain them, so allow enough of it below.
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append
set -u

requeue() {
    # A signal to srun itself kills the tasks at once, so that is the last resort.
    scancel --signal=TERM "$SLURM_JOB_ID"
    timeout 100 tail --pid="$step" -f /dev/null || kill "$step"
    wait "$step"
    scontrol requeue "$SLURM_JOB_ID"
    exit
}
trap requeue USR1

# In the background, because bash runs a trap only between commands or during `wait`.
srun ckptsafe run -- "$@" &
step=$!
wait "$step"
