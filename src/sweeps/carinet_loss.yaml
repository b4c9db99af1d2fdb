# The weights of CariNet's three map losses, around the paper's 1, -0.5 and 1.
# Run it with `tellframe search carinet_loss data.root=DIR`, or add `--export FILE` for `wandb sweep FILE`.
name: carinet_loss
method: bayes
run_cap: 24
metric: {name: val/merit, goal: maximize}
parameters:
  model.kl_weight: {distribution: log_uniform_values, min: 0.1, max: 10.0}
  model.cc_weight: {distribution: uniform, min: -2.0, max: 0.0}
  model.l1_weight: {distribution: log_uniform_values, min: 0.1, max: 10.0}
command: [tellframe, train, experiment=carinet_ffpp, test=false, "${args_no_hyphens}"]
