# @package _global_
defaults:
  - _carinet_paper
  - override /data: dfdcp
  - override /model: carinet

name: carinet_dfdcp
