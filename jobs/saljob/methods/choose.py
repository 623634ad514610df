"""From `--method` and `--set` to the exact methods of a run."""

import json
import os
import pkgutil
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from saliency_lib import METHODS
from saljob.errors import SaljobError
from saljob.methods.built_in import BuiltIn
from saljob.methods.function import UserFunction
from saljob.methods.method import Method
from saljob.methods.networks import NetworkMethod, OwnNetwork
from saljob.methods.source import code_of

Given = str | os.PathLike[str] | Callable[..., Any]
_NOT_IMPORTABLE = (
    "workers import a method by name, so it must be a top-level function of another module, "
    "with any decorator applied there"
)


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


def choose(given: Sequence[Given], settings: Mapping[str, Any], runtime: Runtime) -> list[Method]:
    """`settings` maps NAME, for every method that has it, or METHOD.NAME to a value."""
    every = [name for name, entry in METHODS.items() if not entry.inputs and not entry.downloads]
    names = list(
        dict.fromkeys(name for each in map(_name_of, given) for name in (every if each == "all" else [each]))
    )
    if not names:
        raise SaljobError("choose at least one method")
    choices = [_named(name, names, runtime) for name in names]
    for each in filter(callable, given):
        if getattr(choices[names.index(_name_of(each))], "code", code_of(each)) != code_of(each):
            raise SaljobError(_NOT_IMPORTABLE)
    if runtime.device == "cuda" and not any(isinstance(choice, NetworkMethod) for choice in choices):
        raise SaljobError("--device cuda is for net, net_large and ONNX models, and none of them is chosen")
    values: dict[str, dict[str, Any]] = {choice.name: {} for choice in choices}
    for target in sorted(settings, key=lambda target: "." in target):  # the specific overrides the general
        method, _, name = target.rpartition(".")
        addressed = [choice for choice in choices if method in ("", choice.name)]
        if not addressed:
            raise SaljobError(f"--set {target} is for the method {method}, which is not among those chosen")
        if not any(name in choice.defaults for choice in addressed):
            known = sorted({known for choice in addressed for known in choice.defaults})
            raise SaljobError(f"unknown parameter {name!r}; the parameters are: {', '.join(known) or 'none'}")
        for choice in addressed:
            if name in choice.defaults:
                values[choice.name][name] = _parsed(settings[target], choice.defaults[name])
    return [choice.with_parameters(values[choice.name]) for choice in choices]


def _name_of(method: Given) -> str:
    if isinstance(method, str | os.PathLike):
        return os.fspath(method)
    module, name = getattr(method, "__module__", "__main__"), getattr(method, "__qualname__", "<")
    # A decorator's result carries the name of what it wraps, so it is looked for under its own.
    names = [own for own, value in vars(sys.modules.get(module, os)).items() if value is method]
    with suppress(AttributeError, ImportError, ValueError):
        names = [name] if module != "__main__" and pkgutil.resolve_name(f"{module}:{name}") == method else names
    if module == "__main__" or not names:
        raise SaljobError(_NOT_IMPORTABLE)
    return names[0] if module == "saliency_lib" else f"{module}:{names[0]}"


def _parsed(value: Any, default: Any) -> Any:
    """Text as a number, true, false or null, unless the parameter itself is text."""
    if isinstance(value, str) and not isinstance(default, str):
        for parse in (json.loads, float):
            with suppress(ValueError):
                return parse(value.lower() if value.lower() in ("true", "false") else value)
    return value


def _named(name: str, among: list[str], runtime: Runtime) -> Method:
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
        return UserFunction.named(name, runtime.seconds, runtime.gigabytes)
    guess = "".join(f" (did you mean {close}?)" for close in get_close_matches(name.lower(), METHODS, n=1))
    raise SaljobError(
        f"unknown method {name!r}{guess}; choose from {', '.join(METHODS)}, all, MODEL.onnx or module:function"
    )
