"""The measurements of ADA-FInfer's section 4."""
