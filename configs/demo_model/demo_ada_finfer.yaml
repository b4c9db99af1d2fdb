defaults:
  - demo_finfer
