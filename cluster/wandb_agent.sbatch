#!/bin/bash
# One W&B agent for each job of an array. Each runs one trial, on all of its job's GPUs, and ends:
#   sbatch --array=1-9 --gpus-per-node=2 cluster/wandb_agent.sbatch ENTITY/PROJECT/SWEEP_ID
#SBATCH --job-name=tellframe-agent
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append

# One task, because each task would be an agent with a trial of its own. The trial starts its ranks itself.
exec srun --cpus-per-task="$SLURM_CPUS_PER_TASK" wandb agent --count 1 "${1:?Name the sweep as ENTITY/PROJECT/SWEEP_ID.}"
