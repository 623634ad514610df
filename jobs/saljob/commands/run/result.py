"""What a run reports, and what it leaves in the store for `status`."""

from typing import Any

import numpy as np

from saljob.commands.run.collection import Collection
from saljob.commands.run.driver import Driver
from saljob.commands.run.rehearsal import Rehearsal
from saljob.commands.run.task import Outcome
from saljob.report.findings import Findings
from saljob.store import index
from saljob.store.maps import StoredMaps
from saljob.summary import SCORING_KEYS, Failure, MethodSummary, Summary, failures_of, summarise


def summary_of(collection: Collection, driver: Driver, outcome: Outcome) -> Summary:
    """Of the images that the run was given."""
    images, masks, methods = collection.images, collection.masks, {}
    failures = outcome.failures + outcome.scores.failures
    reasons = images.refused | (masks.pairing.ambiguous if masks else {})
    for name, reason in zip(driver.coverage.names(reasons), reasons.values()):
        failures += failures_of(name, driver.methods, reason)
    for label in driver.methods:
        rows, computed = driver.rows[label], outcome.computed[label]
        maps = index.count_current(index.look_up(rows, driver.keys))
        methods[label] = MethodSummary(
            images=len(images) + len(images.refused), computed=computed, reused=maps - computed
        )
        if removed := index.count_removed(rows):
            methods[label]["removed"] = removed
        if masks:
            methods[label] |= outcome.scores.summary(label) | masks.pairing.summary()
        for name in driver.methods[label].inputs:
            rules = collection.inputs[name].pairing.summary()["paired_by"]
            methods[label]["paired_by"] = methods[label].get("paired_by", {}) | rules
    summary = summarise(methods, failures)
    summary["passed_over"] = images.passed_over.total()
    summary["passed_over_kinds"] = dict(images.passed_over)
    if masks:
        summary["empty_masks"] = sorted(outcome.scores.empty_masks)
    return summary


def rehearsed(summary: Summary, rehearsal: Rehearsal) -> Summary:
    """What would be done, without the scores that were not made."""
    for label, method in summary["methods"].items():
        counts = MethodSummary(images=method["images"], to_compute=method["computed"], failed=method["failed"])
        summary["methods"][label] = counts | MethodSummary(reused=len(rehearsal.names) - method["computed"])
    summary["estimate"] = rehearsal.estimate
    return summary


def record(summary: Summary, collection: Collection, driver: Driver, outcome: Outcome) -> None:
    """Of the whole collection. Scores stay, with their masks and failures, while the maps stay the same."""
    for label, method in driver.methods.items():
        stored, rows = driver.stored[label], driver.rows[label]
        earlier, is_of_same_maps = stored.read_summary(rows)
        keeps_scores = is_of_same_maps and not collection.masks
        entry: dict[str, Any] = {key: earlier[key] for key in SCORING_KEYS if keeps_scores and key in earlier}
        if collection.masks:
            entry |= {"curves": outcome.scores.curves(label), **collection.masks.identity()}
        entry |= {name: collection.inputs[name].maps.folder.location for name in method.inputs}

        failures = [failure for failure in summary["failures"] if failure["method"] == label]
        failures += _still_standing(earlier.get("failures", []), driver, rows, keeps_scores)
        lacking = len({failure["image"] for failure, has in zip(failures, _has_map(failures, rows)) if not has})
        totals = {"images": index.count_current(rows) + lacking, "failures": failures}
        stored.write_summary(rows, {**entry, **summary["methods"][label], **totals})


def findings_of(summary: Summary, collection: Collection, driver: Driver, outcome: Outcome) -> Findings:
    rows = {label: index.look_up(index.current(driver.rows[label]), driver.keys) for label in driver.methods}
    return Findings(
        summary=summary,
        scores=outcome.scores,
        names=driver.names,
        photos=(collection.images.reader, collection.images.addresses),
        masks=(collection.masks.files.reader, collection.masks.addresses()) if collection.masks else None,
        maps=[StoredMaps.of(label, driver.stored[label], driver.names, rows[label]) for label in rows],
    )


def _still_standing(
    earlier: list[Failure], driver: Driver, rows: index.Rows, keeps_scores: bool
) -> list[Failure]:
    """Those that this run did not try again. Where an image has a map, it was its scoring that failed."""
    earlier = [failure | {"image": driver.coverage.widened_by + failure["image"]} for failure in earlier]
    was_listed = np.isin(index.keys_of(failure["image"] for failure in earlier), driver.keys)
    return [
        failure
        for failure, has_map, listed in zip(earlier, _has_map(earlier, rows), was_listed)
        if (keeps_scores if has_map else not listed and not driver.coverage.includes(failure["image"]))
    ]


def _has_map(failures: list[Failure], rows: index.Rows) -> list[bool]:
    found = index.look_up(rows, index.keys_of(failure["image"] for failure in failures))
    return (found["state"] == index.CURRENT).tolist()
