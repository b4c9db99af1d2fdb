# @package _global_
# The shipped recipe for a GPU: all photographs, the autoencoder's forgeries, and 33 times the clips.
# It has been run for a few steps only.
defaults:
  - shipped
  - _self_

name: shipped_large

data:
  fairface_photos: null
  forgeries:
    rebuilt_face: 0.15
    rebuilt_frame: 0.2
  rebuilt_clips: 14000
  batch_size: 128
  clips_per_epoch: 320000
