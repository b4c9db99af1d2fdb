early_stopping:
  _target_: lightning.pytorch.callbacks.EarlyStopping
  monitor: ${monitor.metric}
  mode: ${monitor.mode}
  patience: 5  # validations without a gain
  min_delta: 0.0
