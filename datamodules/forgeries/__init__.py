"""Training forgeries made from real faces, and the wear that footage gets online. All work on (T, H, W, 3) RGB."""
