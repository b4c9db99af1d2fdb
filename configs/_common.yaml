run_dir: null  # by default <runs_dir>/<name>-<hash of the settings and the videos>
runs_dir: runs  # in a sweep, the run_dir that you give, or else runs/sweeps/<name>

wandb:
  mode: offline  # online sends the config and metrics to wandb.ai; disabled writes no W&B files
  project: tellframe
  entity: null
  group: null
  job_type: null
  tags: []
  notes: null
  upload: []  # any of faces, videos and checkpoints

hydra:
  run:
    dir: .  # a run's files go to run_dir, and Hydra adds none of its own
  sweep:
    dir: ${runs_dir}
    subdir: .
  output_subdir: null
  job:
    chdir: false
  help:
    template: |
      Write each setting as name=value. These groups choose many at once, as in model=finfer:

      $APP_CONFIG_GROUPS
      The settings, with the choices made so far:

      $CONFIG
