"""Settings, the training loop and its losses, run folders and checkpoints. Start with trainer.py."""
