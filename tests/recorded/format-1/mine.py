def red(rgb, gain=1.0):
    return rgb[..., 0] / 255 * gain
