"""Named images, masks and maps: finding, pairing and decoding them."""
