"""The generator. Inside it, images are ink maps: 0 is paper and 1 is black."""
