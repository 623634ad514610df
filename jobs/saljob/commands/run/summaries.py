"""What a run reports, and what it leaves in the store for `status`."""

from typing import Any

import numpy as np

from saljob.commands.run.make_maps import Outcome
from saljob.commands.run.situation import Situation
from saljob.report.findings import Findings
from saljob.store import index
from saljob.store.index import Rows
from saljob.store.maps import StoredMaps
from saljob.store.reconcile import Hashes
from saljob.summary import SCORING_KEYS, Failure, MethodSummary, Summary, failures_of, summarise


def summary_of_listing(
    situation: Situation, methods: dict[str, MethodSummary], failures: list[Failure]
) -> Summary:
    """Add what the scan found to each method's counts: the images, and those refused or passed over."""
    images, masks = situation.collection.images, situation.collection.masks
    reasons = images.refused | (masks.pairing.ambiguous if masks else {})
    for name, reason in zip(situation.coverage.names(reasons), reasons.values()):
        failures += failures_of(name, methods, reason)
    listed = MethodSummary(images=len(images) + len(images.refused))
    summary = summarise({label: listed | counts for label, counts in methods.items()}, failures)
    summary["passed_over"] = images.passed_over.total()
    summary["passed_over_kinds"] = dict(images.passed_over)
    return summary


def summary_of_run(situation: Situation, outcome: Outcome, indexes: dict[str, Rows], keys: Hashes) -> Summary:
    """Sum up the images that the run was given, whose `keys` these are."""
    collection, methods = situation.collection, {}
    for label, method in situation.methods.items():
        maps, computed = index.count_current(index.look_up(indexes[label], keys)), outcome.computed[label]
        methods[label] = MethodSummary(computed=computed, reused=maps - computed)
        if removed := index.count_removed(indexes[label]):
            methods[label]["removed"] = removed
        if collection.masks:
            methods[label] |= outcome.scores.summary(label) | collection.masks.pairing.summary()
        for name in method.inputs:
            rules = collection.inputs[name].pairing.summary()["paired_by"]
            methods[label]["paired_by"] = methods[label].get("paired_by", {}) | rules
    summary = summary_of_listing(situation, methods, outcome.failures + outcome.scores.failures)
    if collection.masks:
        summary["empty_masks"] = sorted(outcome.scores.empty_masks)
        summary["mask_rule"] = collection.masks.reader.meaning.rule
    return summary


def record(
    summary: Summary, situation: Situation, outcome: Outcome, indexes: dict[str, Rows], keys: Hashes
) -> None:
    """Sum up the whole collection. Scores stay, with their masks and failures, while the maps stay the same."""
    collection = situation.collection
    for label, method in situation.methods.items():
        stored, rows = situation.stored[label], indexes[label]
        earlier, is_of_same_maps = stored.read_summary(rows)
        keeps_scores = is_of_same_maps and not collection.masks
        entry: dict[str, Any] = {key: earlier[key] for key in SCORING_KEYS if keeps_scores and key in earlier}
        if collection.masks:
            entry |= {"curves": outcome.scores.curves(label), **collection.masks.identity()}
        entry |= {name: collection.inputs[name].maps.folder.location for name in method.inputs}

        failures = [failure for failure in summary["failures"] if failure["method"] == label]
        failures += _still_standing(earlier.get("failures", []), situation, rows, keys, keeps_scores)
        lacking = len({failure["image"] for failure, has in zip(failures, _has_map(failures, rows)) if not has})
        totals = {"images": index.count_current(rows) + lacking, "failures": failures}
        stored.write_summary(rows, {**entry, **summary["methods"][label], **totals})


def findings_of(
    summary: Summary,
    situation: Situation,
    outcome: Outcome,
    indexes: dict[str, Rows],
    keys: Hashes,
    *,
    for_report: bool,
) -> Findings:
    """Gather what a report shows. Without one, the maps' places are left out, since millions take much room."""
    images, masks = situation.collection.images, situation.collection.masks
    rows = {
        label: index.look_up(index.current(indexes[label]), keys) for label in situation.methods if for_report
    }
    confidences = None
    if outcome.confidences:
        measured = np.reshape(outcome.confidences, (-1, len(rows), 2))
        confidences = np.full((len(keys), len(rows)), np.nan, np.float32)
        confidences[measured[:, 0, 0].astype(int)] = measured[..., 1]
    return Findings(
        summary=summary,
        scores=outcome.scores,
        names=situation.names,
        photos=(images.reader, images.addresses),
        masks=(masks.files.reader, masks.addresses()) if masks else None,
        maps=[StoredMaps.of(label, situation.stored[label], situation.names, rows[label]) for label in rows],
        confidences=confidences,
    )


def _still_standing(
    earlier: list[Failure], situation: Situation, rows: Rows, keys: Hashes, keeps_scores: bool
) -> list[Failure]:
    """Keep the failures that this run did not try again. Where an image has a map, its scoring failed."""
    coverage = situation.coverage
    earlier = [failure | {"image": coverage.widened_by + failure["image"]} for failure in earlier]
    was_listed = np.isin(index.keys_of(failure["image"] for failure in earlier), keys)
    return [
        failure
        for failure, has_map, listed in zip(earlier, _has_map(earlier, rows), was_listed)
        if (keeps_scores if has_map else not listed and not coverage.includes(failure["image"]))
    ]


def _has_map(failures: list[Failure], rows: Rows) -> list[bool]:
    found = index.look_up(rows, index.keys_of(failure["image"] for failure in failures))
    return (found["state"] == index.CURRENT).tolist()
