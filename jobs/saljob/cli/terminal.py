"""What the command line shows: progress and messages on standard error, results on standard output."""

import logging
import sys
import time
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Any, cast

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Table
from rich.text import Text

from saljob.methods.method import spelled
from saljob.report.notebook import Result
from saljob.report.table import Table as ScoreTable
from saljob.summary import (
    LISTED_FAILURES,
    MethodSummary,
    Summary,
    counted,
    failure_lines,
    grouped_failures,
    kind_of,
    remarks,
)

_PLAIN_LINE_SECONDS = 5
_LISTED_FILES = 20
_COUNTS = (
    "images",
    "computed",
    "to_compute",
    "to_copy",
    "to_retire",
    "to_export",
    "exported",
    "reused",
    "maps",
    "deleted",
    "failed",
)
_SCORES = ("max_f_pr", "adaptive_f", "mcc", "mae", "auc", "s_measure", "max_e", "weighted_f")
_MOST_COLUMNS = 12  # of scores side by side
_WIDE = 10_000  # so that nothing is cut short; a narrow terminal wraps instead


def printable(text: str) -> str:
    """Spell out control characters, so that a file's name cannot steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(message: str) -> None:
    with suppress(OSError):  # nobody listening is no reason to stop the work
        print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def progress_display() -> Iterator[Callable[[int, int], None]]:
    """Show a bar on a terminal, and otherwise a plain line now and then."""
    from rich.progress import BarColumn, Progress

    bar = Progress(
        BarColumn(), "{task.description}", console=Console(stderr=True), auto_refresh=False, transient=True
    )
    task = bar.add_task("")
    started = time.monotonic()
    shown = -float("inf")
    finished = False

    def show(done: int, total: int) -> None:
        nonlocal shown, started, finished
        now = time.monotonic()
        started, finished = now if finished else started, done == total  # a command may have several jobs
        rate = done / max(now - started, 1e-6)
        line = f"{done:,}/{total:,} images"
        if done:
            line += f", {rate:,.1f}/s, {timedelta(seconds=round((total - done) / rate))} left"
        if sys.stderr.isatty():
            bar.start()
            bar.update(task, completed=done, total=total, description=line, refresh=True)
        elif done == total or now - shown > _PLAIN_LINE_SECONDS:
            say(f"{datetime.now():%Y-%m-%d %H:%M:%S} {line}")
            shown = now

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()


def show_result(result: Result) -> None:
    """Print each set's counts, and then the tables of scores."""
    tables = result.tables(_SCORES)
    if "sets" not in result:
        show_summary(cast(Summary, result), list(result.scores), result.digits)
    for name, summary in result.get("sets", {}).items():
        if any("computed" in method or "to_compute" in method for method in summary["methods"].values()):
            print(printable(f"{name}:"))
            show_summary(summary, None)
    for table in tables["sets" not in result :]:
        if any(table.images.values()):
            for block in table.blocks(_MOST_COLUMNS):
                _print(_rendered(block))


def show_summary(summary: Summary, scores: list[str] | None, digits: int | None = None) -> None:
    """Print it with these scores, or else the usual ones; with None, without any."""
    methods = summary["methods"]
    counts = [name for name in _COUNTS if any(name in method for method in methods.values())]
    table = _table(counts)
    for label, method in methods.items():
        values: Any = method
        table.add_row(
            Text(printable(label)), *(f"{values[name]:,}" if name in values else "" for name in counts)
        )
    _print(table)

    by_masks: dict[tuple[str, str], dict[str, MethodSummary]] = {}
    for label, method in methods.items():
        if method.get("scores") and scores is not None:
            by_masks.setdefault((method.get("masks", ""), method.get("masks_stamp", "")), {})[label] = method
    for (masks, _), scored in by_masks.items():
        if masks:
            print(printable(f"Against the masks in {masks}:"))
        _print(
            _rendered(ScoreTable({"": Summary(methods=scored, failures=[])}, scores or _SCORES, digits), scored)
        )
    for label, method in methods.items():
        if "parameters" in method:
            settings = ", ".join(f"{name}={spelled(value)}" for name, value in method["parameters"].items())
            print(printable(f"{label} (version {method['version']}): {settings or 'no parameters'}"))
        if "coarse" in method:
            print(printable(f"{label} refined the maps in {method['coarse']}"))
    if "relation" in summary:
        print(f"The store takes these images for {summary['relation']}.")
    for action, files in summary.get("plan", {}).items():
        for file in files[:_LISTED_FILES]:
            print(printable(f"Would {action} {file}"))
        if len(files) > _LISTED_FILES:
            print(f"Would {action} {len(files) - _LISTED_FILES:,} more; --json lists them.")
    if (estimate := summary.get("estimate")) and estimate["sampled"]:
        cost = f"{timedelta(seconds=max(1, round(estimate['seconds'])))} and {estimate['bytes'] / 1e6:,.1f} MB"
        print(f"That would take about {cost}, judging by {counted(estimate['sampled'])}. Nothing was written.")
    if "freed_bytes" in summary:
        print(f"Freed {summary['freed_bytes'] / 1e6:,.1f} MB.")


def show_problems(summary: Summary, already_shown: Container[str], lead: str) -> None:
    for line in remarks(summary):
        say(lead + line)
    if traced := next((failure for failure in summary["failures"] if "traceback" in failure), None):
        show_traceback(traced["traceback"])
    lines = failure_lines(summary["failures"], len(summary["methods"]))
    if len(lines) <= LISTED_FAILURES:
        for line in lines:
            if line not in already_shown:
                say(lead + line)
        return
    kinds: dict[str, list[tuple[str, str]]] = {}
    for image, reason in grouped_failures(summary["failures"]):
        kinds.setdefault(kind_of(reason), []).append((image, reason))
    for cases in sorted(kinds.values(), key=len, reverse=True)[:LISTED_FAILURES]:
        say(f"{lead}Failed: {counted(len(cases))}, such as {cases[0][0]}: {cases[0][1]}")
    say(f"--json lists all {len(summary['failures']):,} failures; for a run, so does `saljob status --json`.")


def show_traceback(text: str) -> None:
    for line in text.splitlines():
        say(line)


class Messages(logging.Handler):
    """Shows what the commands log."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())
        self.shown.add(record.getMessage())


def _rendered(scores: ScoreTable, methods: dict[str, MethodSummary] | None = None) -> Table:
    """Lay out the scores, with the best bold and marked ¹ and the second best ².

    One set's table counts images too.
    """
    tops = [f"{printable(name)}\n{counted(images)}" for name, images in scores.images.items()]
    titles = [f"{top if i == 0 else chr(10)}\n{score}" for top in tops for i, score in enumerate(scores.scores)]
    table = _table(["scored", *scores.scores] if methods else titles)
    marks = {1: "¹", 2: "²"} if len(scores.rows) > 1 else {}
    for label, cells in scores.rows.items():
        count = [f"{methods[label]['scored']:,}"] if methods else []
        texts = [
            Text(f"{cell}{marks.get(cell.rank or 0, ' ')}", "bold" if cell.rank == 1 else "") for cell in cells
        ]
        table.add_row(Text(printable(label)), *count, *texts)
    return table


def _table(columns: list[str]) -> Table:
    table = Table("method", box=SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for column in columns:
        table.add_column(Text(column), justify="right")
    return table


def _print(table: Table) -> None:
    Console(width=_WIDE).print(table, "")
