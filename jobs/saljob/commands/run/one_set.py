"""Runs one data set, from its lock to its summary: read the situation, plan, and carry that out."""

from saljob.commands.run import summaries
from saljob.commands.run.collection import Collection
from saljob.commands.run.dry_run import summary_of_plan
from saljob.commands.run.execute import Executor
from saljob.commands.run.situation import planned
from saljob.commands.run.work import Options
from saljob.engine.cluster import Engine
from saljob.engine.task import ProgressHook
from saljob.methods.method import Method
from saljob.report.findings import Findings
from saljob.store.root import Root, writing
from saljob.summary import Summary


def run_set(
    collection: Collection,
    methods: list[Method],
    options: Options,
    cluster: Engine,
    progress: ProgressHook | None,
) -> Findings:
    with writing(collection.store) as (root, lock):
        situation, plan = planned(collection, methods, root, options.force, cluster, progress)
        done = *Executor(situation, lock, cluster, progress).carry_out(plan, options), plan.survey.keys
        summary = summaries.summary_of_run(situation, *done)
        lock.confirm()
        summaries.record(summary, situation, *done)
        root.failures_so_far().clear()
    return summaries.findings_of(summary, situation, *done, for_report=options.scoring.for_report)


def plan_set(
    collection: Collection,
    methods: list[Method],
    options: Options,
    cluster: Engine,
    progress: ProgressHook | None,
) -> Summary:
    situation, plan = planned(collection, methods, Root(collection.store), options.force, cluster, progress)
    return summary_of_plan(
        situation, plan, options._replace(scoring=options.scoring._replace(for_report=False)), cluster
    )
