# One job for each trial of a multirun. Change any of these as in hydra.launcher.partition=gpu.
defaults:
  - submitit_slurm

name: ${name}
nodes: ${oc.select:trainer.num_nodes,1}
tasks_per_node: 1  # that task starts a rank for each of the node's devices
gpus_per_node: 1  # null for a job with no GPU
cpus_per_task: 8
timeout_min: 720
max_num_timeout: 10  # a trial that runs out of time is requeued this often, and goes on from its last epoch
additional_parameters:
  requeue: true
