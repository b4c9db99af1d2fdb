# How many source frames (s) ADA-FInfer reads, and how many target frames (t) it predicts.
# Run it with `tellframe search window data.root=DIR`, or add `--export FILE` for `wandb sweep FILE`.
name: window
method: grid
metric: {name: val/merit, goal: maximize}
parameters:
  model.s: {values: [10, 20, 30]}
  model.t: {values: [10, 20, 30]}
command: [tellframe, train, experiment=ada_celebdf, test=false, "${args_no_hyphens}"]
