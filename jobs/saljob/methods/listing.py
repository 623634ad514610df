"""What `saljob methods` prints."""

from collections.abc import Iterator
from dataclasses import fields

from saliency_lib import METHODS
from saljob.methods.method import spelled


def method_lines() -> Iterator[str]:
    for method in METHODS.values():
        yield f"{method.name}: {method.summary} ({method.paper})"
        for setting in fields(method.parameters):
            assignment = f"{setting.name}={spelled(setting.default)}"
            printed = setting.metadata["printed"]
            paper = "" if printed is None else f" (printed: {spelled(printed)})"
            yield f"    {assignment:<24}{setting.metadata['meaning']}{paper}"
    yield "\n`all` is every method but refine and net_large. package.module:function is a function of your own."
    yield "MODEL.onnx is any such network, with side, mean, deviation, output, channel, logits and sharp."
    yield "OMRON is reported to have patented manifold-ranking saliency, which dsp, dsps, refine and mr use."
