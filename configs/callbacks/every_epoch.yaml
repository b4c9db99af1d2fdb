# Keeps each epoch's checkpoint, below logs/ in the run's folder.
every_epoch:
  _target_: lightning.pytorch.callbacks.ModelCheckpoint
  save_top_k: -1
  save_weights_only: true
