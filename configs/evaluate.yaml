defaults:
  - _common
  - _self_
  - data: folder
  - trainer: auto
  - callbacks: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

name: evaluate
seed: 0
checkpoint: null
callbacks: {}  # as in train
split: null  # train, val, test or all; by default the data set's test list, or every video if it has none
protocol: tellframe  # or frames32, as most papers: the mean probability of 32 evenly spaced frames
control: null  # shuffled or other_source: how much does the score depend on the order in time?
max_videos: null  # use only about this many, keeping each real with its fakes
splice: null  # a share of the frames: each fake is cut into its original over one random stretch that long
task: score  # or attack, for the adaptive attack; or timing, for the time that each phase takes
budgets: [15, 30, 60]  # the attack forges this many frames in a row
