defaults:
  - _common
  - _self_
  - data: folder
  - model: ada_finfer
  - trainer: auto
  - callbacks: null
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

name: run
seed: 0
init_from: null  # fine-tune a checkpoint, or `shipped`: its network, weights and preprocessing
test: true  # false leaves the test videos unopened, as when choosing between settings
protocol: tellframe  # or frames32, as most papers: the mean probability of 32 evenly spaced frames
save_every_minutes: 10  # last.ckpt is saved this often within an epoch, and at the end of each
callbacks: {}  # by name: choose from the group, as in callbacks=[early_stopping], or add one with a _target_

optim:
  name: adam  # any optimiser that timm knows
  lr: 1.0e-3
  weight_decay: 0.0
  schedule: plateau  # or cosine, or constant
  patience: 2  # plateau: epochs without a better validation accuracy before the rate is cut to a fifth
  warmup: 0.0  # cosine: share of the steps

monitor:
  metric: val/merit  # video AUC, with ties broken by the loss
  mode: max
