defaults:
  - _common
  - _self_
  - data: folder
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

name: analyze
seed: 0
checkpoint: null  # an FInfer or ADA-FInfer checkpoint adds Figs. 4 and 5
split: null  # train, val, test or all; by default the data set's test list, or every video if it has none
max_videos: null  # use only about this many, keeping each real with its fakes
gap: 20  # frames between the two of a pair, for the inequalities: the paper's t
gaps: [1, 2, 5, 10, 20, 40]  # for the curves; a face must stay in view for longer than the largest
span: 40  # frames in a selected clip: the paper's s + t
high_quality: NeuralTextures  # the two forgery methods of inequality 19 and Fig. 3
low_quality: Deepfakes
video: null  # part of the name of the video whose motion is plotted; by default the longest
