# @package _global_
defaults:
  - override /data: celebdf
  - override /model: finfer

name: finfer_celebdf
