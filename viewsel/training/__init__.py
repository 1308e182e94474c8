"""The task-independent PyTorch training loop and its utilities. Nothing here imports Ray or Hydra."""
