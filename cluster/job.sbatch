#!/bin/bash
# Any tellframe command as a job that survives pre-emption and its time limit. sbatch's own options win over these:
#   sbatch --nodes=2 --gpus-per-node=4 cluster/job.sbatch train trainer=ddp trainer.num_nodes=2 experiment=... data.root=DIR
#   sbatch --array=1-4 --gpus-per-node=1 cluster/job.sbatch search zeta data.root=DIR
#SBATCH --job-name=tellframe
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120

# Two minutes before the limit, go back into the queue. The same command then goes on from its last epoch.
# One task of an array has the whole array's number as its own, so tasks go by <array>_<task>.
job="${SLURM_ARRAY_JOB_ID:+${SLURM_ARRAY_JOB_ID}_}${SLURM_ARRAY_TASK_ID:-$SLURM_JOB_ID}"
trap 'scontrol requeue "$job"' USR1
srun --kill-on-bad-exit --cpus-per-task="$SLURM_CPUS_PER_TASK" tellframe "$@" &
wait $!  # bash runs a trap at once only while it is in `wait`
