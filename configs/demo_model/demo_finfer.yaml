# @package _global_
# The generated videos are too short for 20 + 20 frames.
model:
  s: 4
  t: 4
