# @package _global_
defaults:
  - _carinet_paper
  - override /data: celebdf
  - override /model: carinet

name: carinet_celebdf
