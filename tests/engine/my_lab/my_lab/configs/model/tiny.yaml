_target_: my_lab.parts.Tiny
width: 16
