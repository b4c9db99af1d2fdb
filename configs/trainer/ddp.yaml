# Every GPU that the job has. With no GPU, trainer.devices=2 trains in two processes on the CPU.
defaults:
  - auto
  - _self_

devices: auto  # on each node
num_nodes: 1
strategy: ddp
