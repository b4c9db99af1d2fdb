_target_: tellframe.models.magnifier_module.MagnifierModule
width: 16
shape_channels: 8
max_shift_px: 10.0  # the added displacement levels off here, so fast motion bends a face without tearing it
learning_rate: 0.005
