"""From a photo and its map to the object alone."""
