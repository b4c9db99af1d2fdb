defaults:
  - train
  - _self_

shards: 1  # jobs that share the work
shard: 0  # this job's number, from 0
