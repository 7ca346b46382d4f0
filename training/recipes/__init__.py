"""The training recipes, installed as `scriptvit.recipes`."""
