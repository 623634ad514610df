"""What a command reports. This is the object that `--json` prints."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NotRequired, TypedDict

LISTED_FAILURES = 20
_NAMED_KINDS = 10


class Failure(TypedDict):
    image: str
    method: str
    reason: str
    traceback: NotRequired[str]  # where a method raised, at the first failure of each kind


class MethodSummary(TypedDict, total=False):
    images: int
    computed: int
    to_compute: int  # these four are in a dry run
    to_copy: int
    to_retire: int
    to_export: int
    reused: int
    failed: int
    scored: int
    scores: dict[str, float]
    groups: dict[str, MethodSummary]  # `scored` and `scores` of each
    resized: int  # maps that were scored at another size, their mask's
    without_mask: list[str]  # images or maps
    without_map: list[str]  # masks
    paired_by: dict[str, int]  # rules other than an equal stem, each with an example, and their pairs
    exported: int
    parameters: dict[str, Any]
    version: int
    maps: int  # of images now in the collection
    removed: int  # maps of images that have left it
    deleted: int  # by `reclaim`
    finished: bool
    coarse: str  # where `refine` found its coarse maps
    masks: str  # those that the scores are against
    masks_stamp: str  # equal wherever scores are against the very same masks


SCORING_KEYS = (
    "scored",
    "scores",
    "curves",
    "groups",
    "resized",
    "without_mask",
    "without_map",
    "paired_by",
    "masks",
    "masks_stamp",
)


class Estimate(TypedDict):
    seconds: float
    bytes: int
    sampled: int  # the images that it is from


class _Always(TypedDict):
    methods: dict[str, MethodSummary]
    failures: list[Failure]


class Summary(_Always, total=False):
    passed_over: int  # hidden files and folders, and files that are not pictures
    passed_over_kinds: dict[str, int]
    empty_masks: list[str]
    mask_rule: str  # how the masks were read
    freed_bytes: int
    estimate: Estimate
    relation: str  # of a dry run's images to the store's collection
    plan: dict[str, list[str]]  # the files that an export would write, replace and delete
    outdated: int  # exported files, or samples in shards, whose images have gone
    pruned: int


def in_sweep_order(value: object) -> tuple[int, float | str]:
    """Give a sort key for a parameter's values: numbers by size, and then the others as text."""
    return (0, value) if isinstance(value, int | float) else (1, str(value))


def of_all_sets(summaries: dict[str | None, Summary]) -> dict[str, object]:
    """Join the sets' summaries, or give the one set's own if it has no name."""
    return dict(summaries[None]) if None in summaries else {"sets": summaries}


def failures_of(image: str, labels: Iterable[str], reason: str) -> list[Failure]:
    return [Failure(image=image, method=label, reason=reason) for label in labels]


def summarise(methods: dict[str, MethodSummary], failures: list[Failure]) -> Summary:
    """Count each method's failures, and put them in an order that does not depend on the workers."""
    for method in methods.values():
        method["failed"] = 0
    for failure in failures:
        methods[failure["method"]]["failed"] += 1
    return Summary(
        methods=methods, failures=sorted(failures, key=lambda failure: (failure["image"], failure["method"]))
    )


def grouped_failures(failures: list[Failure]) -> dict[tuple[str, str], list[str]]:
    """Group the methods that failed by image and reason."""
    groups: dict[tuple[str, str], list[str]] = {}
    for failure in failures:
        groups.setdefault((failure["image"], failure["reason"]), []).append(failure["method"])
    return groups


def failure_lines(failures: list[Failure], methods: int) -> list[str]:
    lines = []
    for (image, reason), labels in grouped_failures(failures).items():
        which = "" if len(labels) == methods else f" ({', '.join(labels)})"
        lines.append(f"Failed: {image}{which}: {reason}")
    return lines


def kind_of(reason: str) -> str:
    """Strip a reason of what differs from image to image: numbers, and the names of files."""
    return re.sub(r"\S+\.\w{2,4}\b(?!\.)|\d+", "…", reason)


def counted(images: int) -> str:
    return f"{images:,} image{'s' * (images != 1)}"


def counted_kinds(kinds: Mapping[str, int]) -> str:
    """Word counts of files, such as "40 with no extension, 2 .tar"."""
    most = sorted(kinds, key=lambda kind: (-kinds[kind], kind))
    rest = sum(kinds[kind] for kind in most[_NAMED_KINDS:])
    named = ", ".join(f"{kinds[kind]:,} {kind}" for kind in most[:_NAMED_KINDS])
    return f"{named}, {rest:,} more" if rest else named


def remarks(summary: Summary, examples: int = 5) -> list[str]:
    """Write sentences about what was left out or adjusted."""

    def some(names: list[str]) -> str:
        return f"{len(names):,} ({', '.join(names[:examples])}{', …' if len(names) > examples else ''})"

    facts: dict[str, list[str]] = {}
    for label, method in summary["methods"].items():
        for fact in (
            method.get("without_mask") and f"Without a mask: {some(method['without_mask'])}",
            method.get("without_map") and f"Masks without a map: {some(method['without_map'])}",
            *(f"Paired by {rule}: {count:,}" for rule, count in method.get("paired_by", {}).items()),
            method.get("resized") and f"Maps resized to their mask: {method['resized']:,}",
            method.get("removed")
            and f"Maps of removed images, kept until `saljob reclaim`: {method['removed']:,}",
            method.get("finished") is False
            and "A run is under way or was stopped, or images have changed since",
        ):
            if fact:
                facts.setdefault(str(fact), []).append(label)
    everyone = len(summary["methods"])
    lines = [
        f"{fact}{'' if len(who) == everyone else ' for ' + ', '.join(who)}." for fact, who in facts.items()
    ]
    if "mask_rule" in summary:
        lines.append(f"Masks were read as {summary['mask_rule']}.")
    if summary.get("empty_masks"):
        lines.append(f"Masks with no object, scored as such: {some(summary['empty_masks'])}.")
    if summary.get("outdated"):
        lines.append(
            f"Exported earlier, of images that have gone; --prune deletes them: {summary['outdated']:,}."
        )
    if summary.get("pruned"):
        lines.append(f"Deleted, since their images have gone: {summary['pruned']:,}.")
    if summary.get("passed_over"):
        lines.append(f"Passed over as hidden or not images: {counted_kinds(summary['passed_over_kinds'])}.")
    return lines
