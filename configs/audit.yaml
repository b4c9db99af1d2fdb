defaults:
  - _common
  - _self_
  - data: folder
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

name: audit
seed: 0
run_dir: null  # a folder for audit.json, which lists everything that the report only counts
max_headers: 5000  # open about this many videos to look for shortcuts; null opens all
strict: false  # end with status 1 if anything is found
