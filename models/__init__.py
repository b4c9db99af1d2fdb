"""Networks, losses and LightningModules."""
