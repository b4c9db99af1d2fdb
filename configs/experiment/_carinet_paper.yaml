# @package _global_
# The CariNet paper's face standardisation and training recipe. It needs a GPU to finish in good time.
data:
  faces:
    size: 360
    margin: 0.0
    margin_px: 100
    align: false
    min_face_px: 50
    smooth_share: 0.2
  size: 224
  crop: 0.6222  # 224 of 360 pixels
  clip_length: 32
  batch_size: 4
  augment:
    flip: true
    shift: 0.1888  # anywhere inside the 360 pixels

trainer:
  accumulate_grad_batches: 8  # the paper's batch of 32 clips, in the memory of 4
  max_epochs: 20
