"""Carries out an export's plan."""

from collections.abc import Callable, Iterable

import numpy as np

from saljob.commands.export.destination import Destination
from saljob.commands.export.indexes import Columns, indexes_of
from saljob.commands.export.plan import FileItem, Layout, Plan
from saljob.commands.export.write_files import WriteFiles, Written
from saljob.datasets.manifest import Manifest
from saljob.engine.cluster import Engine
from saljob.engine.task import Check, Items, ProgressHook


def carry_out(
    plan: Plan,
    task: WriteFiles,
    layout: Layout,
    destination: Destination,
    manifest: Manifest,
    columns: Columns,
    cluster: Engine,
    progress: ProgressHook | None,
    checks: Callable[[], Iterable[Check]],
) -> Written:
    """Write and delete the files that the plan names.

    `manifest` says whose folder it is. What is deleted goes only once its successor is written.
    """
    files = dict(plan.files)
    destination.begin(manifest._replace(files=files))
    pictures = sum(len(item.wanted) for item in plan.writes)
    *others, sizes = zip(*plan.writes) if plan.writes else [()] * len(FileItem._fields)
    written = cluster.run(
        task,
        Items(FileItem, [*others, np.array(sizes)]),
        (lambda done, total: progress(done * pictures // total, pictures)) if progress and pictures else None,
        checks,
    )
    files |= {entry.file: entry for entry in written.files}
    if plan.deletions:
        filled = {layout.slot_of(drawn) for entry in written.files for drawn in entry.maps}
        filled |= set(map(layout.slot_of, plan.reused))
        for entry, slots in plan.deletions:
            if filled.issuperset(slots):
                destination.delete(files.pop(entry.file))
    for name, make in indexes_of(task.sampler.look).items():
        held = [(file, drawn) for file in sorted(files) for drawn in files[file].maps]
        listed = [
            (file, drawn) for file, drawn in held if drawn.objects is not None and drawn.image not in plan.gone
        ]
        files[name] = destination.write(name, make(listed, columns))
    destination.save(manifest._replace(files=files))
    return written
