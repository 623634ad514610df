"""A user's maps are reused only while everything that made them stays the same."""

import functools
import importlib
import inspect

import numpy as np
import pytest

import saliency_lib
import saljob
from tests.support import counts, pixels, put, stored
from tests.user_methods import red

WAYS = {
    "at import": "LEVEL = int(open('level' + '.txt').read())\ndef run(rgb): return flat(rgb, LEVEL)",
    "in a call": "def run(rgb): return flat(rgb, np.loadtxt('level' + '.txt'))",
    "named in the source": "def run(rgb): return flat(rgb, unseen('level.txt'))",
    "named by a parameter": "def run(rgb, weights='level' + '.txt'): return flat(rgb, unseen(weights))",
}
HELPERS = """
import subprocess, numpy as np
def unseen(path): return int(subprocess.check_output(['cat', path]))
def flat(rgb, level):
    with open('calls.log', 'a') as log: log.write('called')
    return np.full(rgb.shape[:2], level / 255)
"""


@pytest.fixture
def run(client, images, store):
    return lambda method, **options: saljob.run(images, method, store, client=client, **options)


@pytest.mark.parametrize("way", WAYS)
def test_changed_weights_make_new_maps(images, store, tmp_path, way):
    put(tmp_path / "mine.py", (HELPERS + WAYS[way]).encode())
    for level, expected in ((1, (6, 0, 0)), (1, (0, 6, 0)), (2, (6, 0, 0))):
        put(tmp_path / "level.txt", b"%d" % level)
        assert counts(saljob.run(images, "mine:run", workers=1), "mine:run") == expected
        assert {int(saliency.max()) for saliency in saljob.open(store)["mine:run"].values()} == {level}


def test_force(run, store):
    run("ft")
    maps = stored(store, "ft")
    assert counts(run("ft", force=True), "ft") == (6, 0, 0) and counts(run("ft"), "ft") == (0, 6, 0)
    assert stored(store, "ft") == maps


def test_the_very_callable_runs(run, images, store, tmp_path, monkeypatch):
    code = """
import functools
def inverted(function): return functools.wraps(function)(lambda rgb: 1 - function(rgb))
def plain(rgb): return rgb[..., 0] * 0
other = inverted(plain)
"""
    monkeypatch.syspath_prepend(put(tmp_path / "decorated.py", code.encode()).parent)
    module = importlib.import_module("decorated")
    assert list(run(module.other)["methods"]) == ["decorated:other"]
    assert np.all(saljob.open(store)["decorated:other"]["00.png"] == 255)
    patched = module.inverted(module.plain)
    module.plain = patched
    red_levels = pixels(images / "00.png")[..., 0]
    expected = {module.inverted(red): 255 - red_levels, functools.partial(red, gain=0.0): 0, patched: 255}
    for method, levels in expected.items():
        (label,) = run(method)["methods"]
        assert np.all(saljob.open(store)[label]["00.png"] == levels)


def test_a_function_from_a_notebook_is_made_again_when_it_changes(run, store):
    def defined(level):
        notebook = {"__name__": "__main__", "np": np, "LEVEL": level}
        exec("def flat(rgb): return np.full(rgb.shape[:2], LEVEL / 255)", notebook)
        return notebook["flat"]

    for level, expected in ((10, (6, 0, 0)), (10, (0, 6, 0)), (20, (6, 0, 0))):
        assert counts(run(defined(level)), "__main__:flat") == expected
        assert saljob.open(store)["__main__:flat"]["00.png"].max() == level


def test_annotations_may_name_what_only_type_checkers_import(run, tmp_path):
    code = """
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from numpy import ndarray
def function(rgb: ndarray, gain: float = 1.0) -> ndarray: return rgb[..., 0] / 255
class Class:
    def __init__(self, like: ndarray | None = None): pass
    def __call__(self, rgb: ndarray) -> ndarray: return rgb[..., 0] / 255
"""
    put(tmp_path / "typed.py", code.encode())
    summary = run(["typed:function", "typed:Class"])
    assert counts(summary, "typed:function") == counts(summary, "typed:Class") == (6, 0, 0)


@pytest.mark.parametrize("package", [saljob, saliency_lib])
def test_public_signatures_can_be_inspected(package):
    for function in filter(inspect.isfunction, (getattr(package, name) for name in package.__all__)):
        assert inspect.signature(function).parameters


def test_a_code_stays_text_and_a_long_value_is_no_file_name(run, store, tmp_path):
    code = b"""
class Model:
    def __init__(self, code, path): assert code == '007'
    def __call__(self, rgb): return rgb[..., 0] / 255
"""
    put(tmp_path / "coded.py", code)
    for expected in ((6, 0, 0), (0, 6, 0)):
        summary = run("coded:Model", parameters={"code": "007", "path": "/long" * 80})
        assert counts(summary, label := next(iter(summary["methods"]))) == expected
    assert list(saljob.open(store)) == [label] and not saljob.export(store, "out", label)["failures"]
