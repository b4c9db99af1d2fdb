# Logs the GPU's memory.
device_stats:
  _target_: lightning.pytorch.callbacks.DeviceStatsMonitor
  cpu_stats: false
