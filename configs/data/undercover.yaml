defaults:
  - ffpp
  - _self_

_target_: tellframe.datamodules.sets.undercover.Undercover
methods: [Deepfakes, Face2Face, FaceSwap, NeuralTextures, FaceShifter]
subset: one_segment  # or two_segments, or manual
list_dir: null  # the folder of the CSV files; by default undercover/ below the root
with_originals: false  # add the unspliced originals as a real class, which training and the video AUC need
