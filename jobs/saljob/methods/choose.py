"""From `--method` and `--set` to the exact methods of a run."""

import json
import os
import pkgutil
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import partial
from itertools import product, starmap
from typing import Any, NamedTuple

from saliency_lib import METHODS
from saljob.datasets.sets import split_name
from saljob.errors import SaljobError
from saljob.methods.built_in import BuiltIn
from saljob.methods.function import UserFunction
from saljob.methods.method import Method
from saljob.methods.networks import NetworkMethod, OwnNetwork
from saljob.methods.source import code_of
from saljob.summary import in_sweep_order

type Given = str | os.PathLike[str] | Callable[..., Any]
_SENT = "__main__"  # the module of a function that cannot be imported, and so is sent to the workers


@dataclass(frozen=True)
class Runtime:
    """How methods are run. None of it changes their maps."""

    seconds: float = 120  # that a user's function may take on one image
    gigabytes: float | None = None
    device: str = "cpu"  # of networks
    backbone: str | None = None  # the folder with net_large's

    def __post_init__(self) -> None:
        if not self.seconds > 0 or not (self.gigabytes is None or self.gigabytes > 0):
            raise SaljobError("the time and memory limits must be above 0")
        if self.device not in ("cpu", "cuda"):
            raise SaljobError(f"the device must be cpu or cuda, not {self.device!r}")


def choose(
    given: Sequence[Given] | Mapping[str, Given], settings: Mapping[str, Any], runtime: Runtime
) -> list[Method]:
    """Resolve the methods of a run.

    `settings` maps NAME, for every method that has it, or METHOD.NAME to a value, or a list to sweep.
    """
    pairs = given.items() if isinstance(given, Mapping) else [(None, each) for each in given]
    requests = [request for alias, each in pairs for request in _requests(alias, each)]
    if not requests:
        raise SaljobError("choose at least one method")
    names = list(dict.fromkeys(request.name for request in requests))
    functions = {_name_of(each): each for _, each in pairs if callable(each)}
    if any(functions[_name_of(each)] is not each for _, each in pairs if callable(each)):
        raise SaljobError("two different functions have one name; give each a name of its own")
    plain = {name: _named(name, names, runtime, functions.get(name)) for name in names}
    if runtime.device == "cuda" and not any(isinstance(method, NetworkMethod) for method in plain.values()):
        raise SaljobError("--device cuda is for net, net_large and ONNX models, and none of them is chosen")
    values = _values_by_method(settings, list(plain.values()))
    chosen: dict[str, Method] = {}
    for alias, name, own in requests:
        _check_parameters(own, [plain[name]])
        variants = _sweep(plain[name], values[plain[name].name] | own)
        for method in variants:
            suffix = method.label.removeprefix(method.name) if len(variants) > 1 else ""
            method = replace(method, alias=alias and alias + suffix)
            if chosen.setdefault(method.label, method) != method:
                raise SaljobError(f"two methods are called {method.label}")
    return list(chosen.values())


class _Request(NamedTuple):
    alias: str | None
    name: str
    values: dict[str, str]


def _requests(alias: str | None, given: Given) -> list[_Request]:
    """Parse `[ALIAS=]NAME[PARAMETER=VALUE,...]`, as the product prints it."""
    text = _name_of(given)
    if not alias:
        alias, text = split_name(text)
    if alias and (alias.startswith(".") or alias in ("archives", "zarr.json")):
        raise SaljobError(f"a method cannot be called {alias}, since a store uses that name")
    name, bracket, changes = text.partition("[") if text.endswith("]") else (text, "", "")
    parts = [part.partition("=") for part in re.split(r", ?(?=\w+=)", changes[:-1])] if bracket else []
    values = {parameter: value for parameter, equals, value in parts if equals}
    if len(values) < len(parts):
        raise SaljobError(f"{text} must give each parameter once, as in dsp[area=200,sinks=false]")
    if name == "all":
        return [
            _Request(alias, each, values)
            for each, entry in METHODS.items()
            if not entry.inputs and not entry.downloads
        ]
    return [_Request(alias, name, values)]


def _values_by_method(settings: Mapping[str, Any], methods: list[Method]) -> dict[str, dict[str, Any]]:
    values: dict[str, dict[str, Any]] = {method.name: {} for method in methods}
    for target in sorted(settings, key=lambda target: "." in target):  # the specific overrides the general
        owner, _, name = target.rpartition(".")
        addressed = [method for method in methods if owner in ("", method.name)]
        if not addressed:
            raise SaljobError(f"--set {target} is for the method {owner}, which is not among those chosen")
        _check_parameters([name], addressed)
        for method in addressed:
            if name in method.defaults:
                values[method.name][name] = settings[target]
    return values


def _check_parameters(names: Iterable[str], methods: list[Method]) -> None:
    known = sorted({name for method in methods for name in method.defaults})
    for name in names:
        if name not in known:
            raise SaljobError(f"unknown parameter {name!r}; the parameters are: {', '.join(known) or 'none'}")


def _sweep(method: Method, values: dict[str, Any]) -> list[Method]:
    """Give the method with every combination of the values, sorted by value."""

    def each_of(name: str, given: Any) -> list[Any]:
        default = method.defaults[name]
        # For a parameter that is no number, a list of numbers is one value, such as a model's mean.
        is_sweep = isinstance(given, list) and (
            isinstance(default, int | float) or all(isinstance(v, str) for v in given)
        )
        kind = None if name == "output" else default  # an output may be given by its name
        parsed = [_parsed(value, kind) for value in (given if is_sweep and given else [given])]
        return sorted(parsed, key=in_sweep_order)

    return [
        method.with_parameters(dict(zip(values, each))) for each in product(*starmap(each_of, values.items()))
    ]


def _name_of(method: Given) -> str:
    """Give a function's `module:name`, by which workers may import it; or else its own name alone."""
    if isinstance(method, str | os.PathLike):
        return os.fspath(method)
    module = getattr(method, "__module__", "__main__")
    name = getattr(method, "__qualname__", "<")
    # A decorator's result carries the name of what it wraps, so it is looked for under its own.
    names = [own for own, value in vars(sys.modules.get(module, os)).items() if value is method]
    with suppress(AttributeError, ImportError, ValueError):
        names = [name] if module != "__main__" and pkgutil.resolve_name(f"{module}:{name}") == method else names
    if module == "__main__" or not names:
        return f"{_SENT}:{getattr(method, '__name__', type(method).__name__).strip('<>')}"
    return names[0] if module == "saliency_lib" else f"{module}:{names[0]}"


def _parsed(value: object, default: object) -> object:
    """Read text as a number, true, false or null, unless the parameter is text. A code such as 007 stays."""
    if isinstance(value, str) and not isinstance(default, str):
        for parse in (
            (json.loads, float) if default is not None or re.fullmatch(r"[-+]?\.\d+", value) else (json.loads,)
        ):
            with suppress(ValueError):
                return parse(value.lower() if value.lower() in ("true", "false") else value)
    return value


def _named(name: str, among: list[str], runtime: Runtime, function: Callable[..., Any] | None) -> Method:
    on_gpu = runtime.device == "cuda"
    if name in METHODS:
        return (
            OwnNetwork.named(name, on_gpu, runtime.backbone)
            if METHODS[name].is_learned
            else BuiltIn.named(name)
        )
    if name.lower().endswith(".onnx"):
        from saljob.methods.onnx_model import OnnxModel

        file = os.path.basename(name)
        is_unique = [*map(os.path.basename, among)].count(file) == 1
        return OnnxModel.named(file if is_unique else name, os.path.expanduser(name), on_gpu)
    if ":" in name:
        named = partial(UserFunction.named, name, runtime.seconds, runtime.gigabytes)
        if function and name.startswith(f"{_SENT}:"):
            return named(function)
        imported = named()
        # A module's name may have been bound to something else since it was imported.
        return named(function) if function and imported.code != code_of(function) else imported
    guess = "".join(f" (did you mean {close}?)" for close in get_close_matches(name.lower(), METHODS, n=1))
    raise SaljobError(
        f"unknown method {name!r}{guess}; choose from {', '.join(METHODS)}, all, MODEL.onnx or module:function"
    )
