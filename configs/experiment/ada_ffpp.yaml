# @package _global_
defaults:
  - override /data: ffpp
  - override /model: ada_finfer

name: ada_ffpp
