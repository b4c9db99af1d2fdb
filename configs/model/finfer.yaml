# @package _global_
model:
  _target_: tellframe.models.finfer.FInfer
  s: 20  # source frames
  t: 20  # target frames
  way: CBP  # or PBC, or PFBC
  hidden: 256
  contrast: 0.0  # weight of a term, not in the paper, that makes each prediction pick out its own moment
  encoder:
    _target_: tellframe.models.encoders.MesoEncoder
    size: ${data.size}
    width: 128
    pyramid:
      _target_: tellframe.datamodules.pyramid.LaplacianPyramid
      size: ${data.size}
      bands: [0]  # 0 is the finest; [] gives raw frames
