"""The one training loop: budget, optimisers, running average, best state, stopping and torchrun. It knows no model."""
