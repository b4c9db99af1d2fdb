# The motion at which ADA-FInfer's adaptive selection cuts a clip.
# Run it with `tellframe search zeta data.root=DIR`, or add `--export FILE` for `wandb sweep FILE`.
name: zeta
method: grid
metric: {name: val/merit, goal: maximize}
parameters:
  data.zeta: {values: [0.1, 0.3, 0.5, 0.7, 0.9]}
command: [tellframe, train, experiment=ada_celebdf, test=false, "${args_no_hyphens}"]
