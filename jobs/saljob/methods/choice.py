"""From `--method` and `--set` to the exact methods of a run."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from difflib import get_close_matches
from typing import Any

from saliency_lib import METHODS
from saljob.errors import SaljobError
from saljob.hashing import digest_json
from saljob.methods.listing import spelled
from saljob.methods.sandbox import describe

Method = str | Callable[..., Any]

_DECODING_VERSION = 1  # raise it with any change to how files become pictures, so that maps are made again


@dataclass(frozen=True)
class Choice:
    name: str
    version: int  # a built-in method's own; for a user's, a hash of its source
    defaults: dict[str, Any]
    changes: dict[str, Any]

    @property
    def is_built_in(self) -> bool:
        return self.name in METHODS

    @property
    def needs_coarse(self) -> bool:
        return self.is_built_in and METHODS[self.name].needs_coarse

    @property
    def label(self) -> str:
        """Its name in the store and in tables, such as `dsp[sinks=false]`."""
        changes = ",".join(f"{name}={spelled(value)}" for name, value in sorted(self.changes.items()))
        return f"{self.name}[{changes}]" if changes else self.name

    @property
    def description(self) -> dict[str, Any]:
        """What the store records. Maps are reused only under the same `recipe`."""
        facts = {"method": self.name, "version": self.version, "parameters": {**self.defaults, **self.changes}}
        return {**facts, "recipe": digest_json([facts, _DECODING_VERSION])}


def choose(methods: Sequence[Method], settings: Mapping[str, Any]) -> list[Choice]:
    """`settings` maps NAME, for every method that has it, or METHOD.NAME to a value."""
    every = [name for name, method in METHODS.items() if not method.needs_coarse]
    names = [name for given in map(_name_of, methods) for name in (every if given == "all" else [given])]
    if not names:
        raise SaljobError("choose at least one method")
    choices = [_with_defaults(name) for name in dict.fromkeys(names)]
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
    return [_changed(choice, values[choice.name]) for choice in choices]


def built_in(choices: Sequence[Choice]) -> dict[str, dict[str, Any]]:
    """The changed parameters of each built-in method among `choices`."""
    return {choice.name: choice.changes for choice in choices if choice.is_built_in}


def _name_of(method: Method) -> str:
    if isinstance(method, str):
        return method
    module, name = getattr(method, "__module__", "__main__"), getattr(method, "__qualname__", "<")
    if module == "__main__" or "<" in name:
        raise SaljobError(
            "workers import a method by name, so it must be a top-level function of another module"
        )
    return name if module == "saliency_lib" else f"{module}:{name}"


def _parsed(value: Any, default: Any) -> Any:
    """Text as a number, true, false or null, unless the parameter itself is text."""
    if isinstance(value, str) and not isinstance(default, str):
        for parse in (json.loads, float):
            with suppress(ValueError):
                return parse(value.lower() if value.lower() in ("true", "false") else value)
    return value


def _with_defaults(name: str) -> Choice:
    if name in METHODS:
        return Choice(name, METHODS[name].version, asdict(METHODS[name].parameters()), {})
    if ":" in name:
        return Choice(name, *describe(name), {})
    guess = "".join(f" (did you mean {close}?)" for close in get_close_matches(name.lower(), METHODS, n=1))
    raise SaljobError(
        f"unknown method {name!r}{guess}; choose from {', '.join(METHODS)}, all, or package.module:function"
    )


def _changed(choice: Choice, values: dict[str, Any]) -> Choice:
    try:
        if choice.is_built_in:
            values = asdict(METHODS[choice.name].parameters(**values))
        values = json.loads(json.dumps(values))
        for name, value in values.items():
            if isinstance(choice.defaults[name], int | float) and not isinstance(value, int | float):
                raise ValueError(
                    f"{name} must be like its default, {spelled(choice.defaults[name])}, not {value!r}"
                )
    except (ValueError, TypeError) as error:
        raise SaljobError(f"{choice.name}: {error}") from None
    return replace(
        choice, changes={name: value for name, value in values.items() if value != choice.defaults[name]}
    )
