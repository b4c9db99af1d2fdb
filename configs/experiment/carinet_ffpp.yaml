# @package _global_
defaults:
  - _carinet_paper
  - override /data: ffpp
  - override /model: carinet

name: carinet_ffpp
