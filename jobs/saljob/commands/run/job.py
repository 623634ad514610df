"""One data set's run, from its lock to its summary."""

from saljob.commands.run import result
from saljob.commands.run.collection import Collection
from saljob.commands.run.driver import Driver
from saljob.commands.run.rehearsal import Rehearsal
from saljob.engine.cluster import Engine
from saljob.engine.task import ProgressHook
from saljob.methods.method import Method
from saljob.report.findings import Findings
from saljob.store.lock import Lock
from saljob.store.root import Root, writing
from saljob.summary import Summary


def carry_out(
    collection: Collection,
    methods: list[Method],
    cluster: Engine,
    progress: ProgressHook | None,
    force: bool,
    seconds: float,
    for_report: bool,
) -> tuple[Summary, Findings | None]:
    with writing(collection.store) as (root, lock):
        driver = Driver(collection, methods, root, lock, cluster, progress)
        root.keep_archive_tables(collection.archives.listed)
        outcome = driver.run(force, for_report, seconds)
        summary = result.summary_of(collection, driver, outcome)
        lock.confirm()
        result.record(summary, collection, driver, outcome)
        root.failures_so_far().clear()
    return summary, result.findings_of(summary, collection, driver, outcome) if for_report else None


def rehearse(
    collection: Collection,
    methods: list[Method],
    cluster: Engine,
    progress: ProgressHook | None,
    force: bool,
    seconds: float,
) -> Summary:
    rehearsal = Rehearsal(
        collection, methods, Root(collection.store), Lock(collection.store), cluster, progress
    )
    outcome = rehearsal.run(force, False, seconds)
    return result.rehearsed(result.summary_of(collection, rehearsal, outcome), rehearsal)
