defaults:
  - _base
  - _self_

_target_: tellframe.datamodules.sets.deepfakebench.DeepfakeBench
subset: null  # the name of a JSON file, such as FaceForensics++, FF-DF or Celeb-DF-v2; not needed where there is one
json_dir: null  # by default dataset_json or preprocessing/dataset_json, in the root or above it
quality: c23  # or raw, or c40
