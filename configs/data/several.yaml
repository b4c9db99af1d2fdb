defaults:
  - _base
  - _self_

_target_: tellframe.datamodules.sets.several.Several
root: null  # each set has its own
# By a name of your choice, as in data.sets.ff.data=ffpp data.sets.ff.root=DIR. Each takes its own options, and:
#   data: the kind of data set; by default its name
#   weight: its odds of giving the next pair of training clips; by default 1
#   use: the splits that it takes part in; by default [train, val, test]
sets: {}
keep_shared: false  # true trains even on a video whose source another set validates or tests
