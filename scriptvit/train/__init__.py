"""Training the generator: critics, losses, recipes, batches and the loop."""
