"""From pictures as people have them to upright sRGB: orientation, colour, bit depth and alpha."""
