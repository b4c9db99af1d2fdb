defaults:
  - _base
  - _self_

_target_: tellframe.datamodules.sets.kodf.KoDF
methods: [dfl, dffs, fsgan, fo, audio-driven]
