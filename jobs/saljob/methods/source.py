"""Loading a user's method, and hashing the code that it is made of."""

import ast
import pickle
import pkgutil
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from saljob.hashing import digest, digest_json

_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


class Loaded(NamedTuple):
    function: Callable[..., Any]
    version: int  # a hash of its module, and of all code of the user's that this imports, at any depth
    sources: list[Path]  # those files
    homes: tuple[str, ...]  # of its own package


def load(name: str, pickled: bytes | None) -> Loaded:
    _ignore_cached_bytecode()
    before = set(sys.modules)
    function = pickle.loads(pickled) if pickled else pkgutil.resolve_name(name)
    if not callable(function):
        raise TypeError("it is neither a function nor a class")
    module = "" if pickled else name.partition(":")[0]
    own = tuple(_homes_of(module.partition(".")[0]))  # the user's even if it is installed among the libraries
    loaded = (getattr(sys.modules[other], "__file__", None) for other in sys.modules.keys() - before)
    waiting = {*_files_of(module), *map(Path, filter(None, loaded))}
    hashes: dict[Path, int] = {}
    while waiting:
        file = waiting.pop()
        if file not in hashes and (is_users(str(file)) or str(file).startswith(own)) and file.is_file():
            hashes[file] = digest(file.read_bytes())
            waiting.update(_imported_by(file))
    return Loaded(
        function,
        digest_json(sorted(hashes.values()) + ([digest(pickled)] if pickled else [])),
        list(hashes),
        own,
    )


def texts_in(file: Path) -> list[str]:
    """List the string constants in a source file."""
    with suppress(SyntaxError, ValueError):  # not Python
        constants = (
            node.value for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.Constant)
        )
        return [value for value in constants if isinstance(value, str)]
    return []


def code_of(function: object) -> str:
    """Name a function's code, which tells it from another of the same name, such as its own wrapper."""
    code = getattr(function, "__code__", None)
    return code.co_qualname if code else type(function).__qualname__


def is_users(path: str) -> bool:
    return not path.startswith(_LIBRARIES)


def _homes_of(top_level: str) -> list[str]:
    """Find a package's folders, or a module's file."""
    with suppress(ImportError, ValueError):
        if spec := find_spec(top_level):
            return list(spec.submodule_search_locations or filter(None, [spec.origin]))
    return []


def _files_of(module: str) -> Iterator[Path]:
    """Find the files that importing `module` may run, without importing it."""
    top_level, _, rest = module.partition(".")
    for home in map(Path, _homes_of(top_level)):
        yield from (home, *_files_below(home, rest))


def _files_below(package: Path, module: str) -> Iterator[Path]:
    yield package / "__init__.py"
    for part in filter(None, module.split(".")):
        package /= part
        yield from (package.with_suffix(".py"), package / "__init__.py")


def _imported_by(file: Path) -> Iterator[Path]:
    """Read from the source, since imports inside functions have not happened yet."""
    with suppress(SyntaxError, ValueError, IndexError):  # not Python
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (found for alias in node.names for found in _files_of(alias.name))
            elif isinstance(node, ast.ImportFrom):
                for module in (f"{node.module or ''}.{alias.name}" for alias in node.names):
                    yield from (
                        _files_below(file.parents[node.level - 1], module) if node.level else _files_of(module)
                    )


def _ignore_cached_bytecode() -> None:
    """Compile the user's own files anew, since the cache misses an edit that keeps a file's size and second."""
    loaders: Any = SourceFileLoader
    cached = loaders.get_code

    def get_code(loader: SourceFileLoader, module: str) -> Any:
        if is_users(loader.path):
            return loader.source_to_code(loader.get_data(loader.path), loader.path)
        return cached(loader, module)

    loaders.get_code = get_code
