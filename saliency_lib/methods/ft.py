"""FT: frequency-tuned salient region detection (Achanta, Hemami, Estrada, Süsstrunk 2009)."""

import cv2
import numpy as np

from saliency_lib.arrays import Floats
from saliency_lib.parameters import Parameters
from saliency_lib.toolkit.levels import unit_range
from saliency_lib.toolkit.photo import Photo


def ft(photo: Photo, parameters: Parameters) -> Floats:
    """Measure the CIELab distance of each pixel, under a 5 × 5 binomial blur, from the picture's mean."""
    squared = photo.blank()
    for plane in photo.lab:
        squared += (cv2.GaussianBlur(plane, (5, 5), 0) - plane.mean()) ** 2
    return unit_range(np.sqrt(squared))
