"""Which images a report shows."""

from typing import NamedTuple

import numpy as np

from saliency_lib.arrays import evenly_spread
from saljob.report.findings import Findings

_PER_SECTION, _PER_METHOD, _UNSURE = 4, 3, 24


class Case(NamedTuple):
    number: int  # of the image
    scores: dict[
        int, float | None
    ]  # the adaptive F, or else the confidence, of each method that is shown, by its position


def overall(findings: Findings) -> dict[str, list[Case]]:
    """Rank the images by the mean over methods: of their scores or, without masks, of their confidence."""
    if not findings.is_scored:
        return _by_confidence(findings)
    numbers, f = _adaptive_f(findings)
    ranking = np.argsort(-f.mean(axis=1), kind="stable")
    ends = min(_PER_SECTION, (len(ranking) + 1) // 2)
    best, middle, worst = ranking[:ends], ranking[ends:-ends], ranking[ends:][::-1][:ends]
    sections = {"Best cases": best, "Typical cases": _spread(middle, _PER_SECTION), "Worst cases": worst}
    return {
        title: [Case(int(numbers[i]), dict(enumerate(f[i].tolist()))) for i in chosen]
        for title, chosen in sections.items()
    }


def of_method(findings: Findings, m: int) -> dict[str, list[Case]]:
    """Pick a method's worst cases, and where it gains and loses most against the best other one."""
    numbers, f = _adaptive_f(findings)
    rival = np.where(np.arange(f.shape[1]) == m, -1, f).argmax(axis=1)
    gain = f[:, m] - f[np.arange(len(f)), rival]
    order = np.argsort(gain, kind="stable")
    sections = {
        "Worst cases": np.argsort(f[:, m], kind="stable"),
        "Largest gains": order[gain[order] > 0][::-1],
        "Largest losses": order[gain[order] < 0],
    }
    return {
        title: [
            Case(int(numbers[i]), {k: float(f[i, k]) for k in (m, int(rival[i]))}) for i in chosen[:_PER_METHOD]
        ]
        for title, chosen in sections.items()
    }


def telling(findings: Findings, count: int) -> list[int]:
    """Pick images evenly from the half on which the methods differ most, which favours no method."""
    if not findings.is_scored:
        return _spread(_mapped(findings), count).tolist()
    numbers, f = _adaptive_f(findings)
    order = np.argsort(-f.std(axis=1) if f.shape[1] > 1 else -f[:, 0], kind="stable")
    return numbers[_spread(order[: max(count, len(order) // min(2, f.shape[1]))], count)].tolist()


def spread_of_confidence(findings: Findings) -> dict[str, list[int]]:
    """Count each method's maps by tenths of confidence, where there are no masks."""
    if findings.confidences is None:
        return {}
    return {
        maps.label: np.histogram(column[~np.isnan(column)], 10, (0, 1))[0].tolist()
        for maps, column in zip(findings.maps, findings.confidences.T)
    }


def _by_confidence(findings: Findings) -> dict[str, list[Case]]:
    mapped, known = _mapped(findings), findings.confidences
    if known is None:
        unscored = dict.fromkeys(range(len(findings.maps)))
        return {"A sample": [Case(number, unscored) for number in _spread(mapped, 3 * _PER_SECTION)]}
    ranking = mapped[np.argsort(np.nan_to_num(known[mapped], nan=1).mean(axis=1), kind="stable")]
    sections = {
        "Least confident": ranking[:_UNSURE],
        "A sample of the others": _spread(ranking[_UNSURE:], 2 * _PER_SECTION),
    }
    return {
        title: [
            Case(i, {m: None if np.isnan(x) else x for m, x in enumerate(known[i].tolist())}) for i in chosen
        ]
        for title, chosen in sections.items()
    }


def _mapped(findings: Findings) -> np.ndarray:
    return np.flatnonzero(np.logical_or.reduce([maps.addresses.astype(bool) for maps in findings.maps]))


def _adaptive_f(findings: Findings) -> tuple[np.ndarray, np.ndarray]:
    numbers, scores = findings.per_image
    return numbers, scores[:, :, findings.scalars.index("adaptive_f")]


def _spread(values: np.ndarray, count: int) -> np.ndarray:
    return values[evenly_spread(count, len(values))]
