"""Carries a command out in this process: its messages, its signals and its exit status."""

import json
import logging
import os
import signal
import sys
from inspect import signature
from typing import Any, NoReturn

import saljob
from saljob.errors import RESUMES, sentence_and_traceback, system_errors_explained
from saljob.report.notebook import Result

SOME_FAILED, CANNOT_START, INTERRUPTED = 1, 2, 130


def _settings(texts: list[str]) -> dict[str, list[str]]:
    settings: dict[str, list[str]] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not name or not equals:
            raise saljob.SaljobError(f"--set takes NAME=VALUE or METHOD.NAME=VALUE, not {text!r}")
        settings.setdefault(name, []).append(value)
    return settings


def carry_out(name: str, as_json: bool, **options: Any) -> None:
    """Call the Python function of that name, with the command's options as its keywords, and exit."""
    from saljob.cli import terminal
    from saljob.engine.tuning import tune_allocator

    tune_allocator()
    log = logging.getLogger("saljob")
    log.addHandler(messages := terminal.Messages())
    log.setLevel(logging.INFO)
    logging.getLogger("distributed.client").disabled = True  # it logs a traceback for a scheduler that is gone
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, _interrupt)
    try:
        function = getattr(saljob, name)
        if "parameters" in options:
            options["parameters"] = _settings(options["parameters"] or [])
        with terminal.progress_display() as progress:
            summary = function(
                **options, **{"progress": progress} if "progress" in signature(function).parameters else {}
            )
        sets = summary.get("sets", {None: summary})
        with system_errors_explained():
            if as_json:
                print(json.dumps(summary))
            else:
                terminal.show_result(summary if isinstance(summary, Result) else Result(summary))
            sys.stdout.flush()
        for data_set, each in sets.items():
            terminal.show_problems(each, messages.shown, f"{data_set}: " if data_set else "")
    except saljob.SaljobError as error:
        sentence, traceback = sentence_and_traceback(error)
        terminal.show_traceback(traceback)
        terminal.say(f"Error: {sentence}.")
        leave(CANNOT_START)
    except KeyboardInterrupt:
        terminal.say(f"Interrupted; {RESUMES}.")
        leave(INTERRUPTED)
    leave(SOME_FAILED if any(each["failures"] for each in sets.values()) else 0)


def _interrupt(*_: object) -> None:
    # A second signal, or a clean-up that hangs, ends us at once. That loses nothing and leaves no process.
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
        signal.signal(stop, lambda *_: leave(INTERRUPTED))
    signal.setitimer(signal.ITIMER_REAL, 1.5)
    logging.disable()
    raise KeyboardInterrupt


def leave(status: int) -> NoReturn:
    """Exit at once: everything is closed by now, and unloading Dask would take longer than a small job."""
    os._exit(status)
