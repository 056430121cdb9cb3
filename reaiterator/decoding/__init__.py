"""The one decode loop and NumPy sampler that drive every engine which exposes logits."""
