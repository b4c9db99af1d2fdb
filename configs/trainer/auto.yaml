# Any option of Lightning's Trainer can be added, as in trainer.max_steps=100.
accelerator: auto
devices: 1
precision: auto  # bf16-mixed where the hardware has it, else 16-mixed on a GPU and 32-true on a CPU; scoring is always in full precision
max_epochs: 30
deterministic: warn
num_sanity_val_steps: 0
log_every_n_steps: auto  # 1 on the CPU; 20 on a GPU, where each logged step waits for the device
enable_model_summary: false
