"""Loading a user's method, and hashing the code that it is made of."""

import ast
import pkgutil
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from saljob.hashing import digest, digest_json

_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


def load(name: str) -> tuple[Callable[..., Any], int]:
    """The function, and a hash of its package and of all other code of the user's that it imports."""
    _ignore_cached_bytecode()
    before = set(sys.modules)
    function = pkgutil.resolve_name(name)
    if not callable(function):
        raise TypeError("it is not a function")
    loaded = [getattr(sys.modules[module], "__file__", None) for module in sys.modules.keys() - before]
    waiting = {*_files_of(name.partition(":")[0]), *(Path(file) for file in loaded if file and _is_users(file))}
    hashes: dict[Path, int] = {}
    while waiting:
        if (file := waiting.pop()).is_file() and file not in hashes:
            hashes[file] = digest(code := file.read_bytes())
            # Imports inside functions have not happened yet, so they are read from the source.
            waiting.update(found for module in _imports(code) for found in _files_of(module, users_only=True))
    return function, digest_json(sorted(hashes.values()))


def _is_users(path: str) -> bool:
    return not path.startswith(_LIBRARIES)


def _files_of(module: str, *, users_only: bool = False) -> Iterator[Path]:
    """The source of the top-level module or package that `module` belongs to."""
    with suppress(ImportError, ValueError):
        if spec := find_spec(module.partition(".")[0]):
            for place in spec.submodule_search_locations or filter(None, [spec.origin]):
                if _is_users(place) or not users_only:
                    yield from Path(place).rglob("*.py") if Path(place).is_dir() else [Path(place)]


def _imports(code: bytes) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # not Python
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module


def _ignore_cached_bytecode() -> None:
    """For the user's own files, since the cache misses an edit that keeps a file's size and second."""
    loaders: Any = SourceFileLoader
    cached = loaders.get_code

    def get_code(loader: SourceFileLoader, module: str) -> Any:
        if _is_users(loader.path):
            return loader.source_to_code(loader.get_data(loader.path), loader.path)
        return cached(loader, module)

    loaders.get_code = get_code
