defaults:
  - _base
  - _self_

_target_: tellframe.datamodules.sets.deeperforensics.DeeperForensics
variants: [end_to_end]  # folders of manipulated_videos
ffpp_dir: null  # FaceForensics++, whose c23 originals are the real class; by default the root
