"""A model that puts pictures and words in one space: SigLIP or CLIP, with no PyTorch."""
