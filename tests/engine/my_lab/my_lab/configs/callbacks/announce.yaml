announce:
  _target_: my_lab.parts.Announce
