defaults:
  - ffpp
  - _self_

methods: [FaceShifter]
