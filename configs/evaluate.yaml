defaults:
  - _common
  - _self_
  - data: folder
  - trainer: auto
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

name: evaluate
seed: 0
checkpoint: null
split: null  # train, val, test or all; by default the data set's test list, or every video if it has none
control: null  # shuffled or other_source: how much does the score depend on the order in time?
