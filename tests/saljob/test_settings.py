"""saljob leaves its host process's settings alone, and does not depend on them."""

import sys

from tests.support import encoded, finish, pixels, put, start

SCRIPT = """
import copy, logging, warnings
from concurrent.futures import ThreadPoolExecutor
import cv2, dask, dask.bag, distributed, matplotlib, numba, scipy.special, zarr
from PIL import Image, ImageFile, PngImagePlugin

Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES = 100_000_000, True
Image.init()

def settings():
    pillow = Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, PngImagePlugin.MAX_TEXT_CHUNK, *Image.OPEN
    logs = logging.getLogger("distributed").level, logging.root.manager.disable, len(logging.root.handlers)
    others = cv2.getNumThreads(), numba.config.CACHE_DIR, matplotlib.rcParams["font.size"]
    return pillow, logs, others, list(warnings.filters), copy.deepcopy(dask.config.config)

before = settings()
import saljob
with ThreadPoolExecutor() as threads:
    list(threads.map(lambda out: saljob.run("images", "ft", out, "masks", workers=1, report=f"{out}r"), "ab"))
assert settings() == before, [pair for pair in zip(before, settings()) if pair[0] != pair[1]]

Image.MAX_IMAGE_PIXELS = 10
assert not saljob.export("a", "out", kind="overlay")["failures"]
loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
with distributed.Client(processes=False, n_workers=1, **loopback) as client:
    print(saljob.run("images", "ft", "c", client=client)["failures"])
"""


def test_neither_changes_the_other(images, masks):
    put(images / "cut.jpg", encoded(pixels(images / "00.png"), "JPEG")[:-200])
    out, _ = finish(start("-c", SCRIPT, program=[sys.executable]))
    assert out.count("'image'") == 1 and "cut short" in out
