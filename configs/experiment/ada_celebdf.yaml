# @package _global_
defaults:
  - override /data: celebdf
  - override /model: ada_finfer

name: ada_celebdf
