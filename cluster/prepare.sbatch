#!/bin/bash
# Fills the face store, one shard for each job of an array that counts from 0:
#   sbatch --array=0-15 cluster/prepare.sbatch experiment=ada_celebdf data.root=DIR data.cache=DIR
#SBATCH --job-name=tellframe-prepare
#SBATCH --array=0-7
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append

exec tellframe prepare shard="$SLURM_ARRAY_TASK_ID" shards="$SLURM_ARRAY_TASK_COUNT" "$@"
