_target_: tellframe.datamodules.synthetic_motion.SyntheticMotionDataModule
train_samples: 6144
val_samples: 128
size: 64
max_alpha: 12.0
batch_size: 16
seed: 0
