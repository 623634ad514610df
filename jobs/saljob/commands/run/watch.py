"""The driver's eye on results as they arrive."""

import logging
from collections import Counter
from collections.abc import Iterable
from typing import Self

from saljob.commands.run.make_maps import Outcome
from saljob.errors import SaljobError, with_traceback
from saljob.store.journal import Journal
from saljob.summary import LISTED_FAILURES, failure_lines, kind_of

_FIRST_IMAGES = 20

log = logging.getLogger(__name__)


class Watch:
    """Adds up the outcomes. It shows failures, keeps them for `status`, and stops a method that cannot work."""

    def __init__(self, methods: int, unproven: Iterable[str], journal: Journal) -> None:
        self.outcome = Outcome()
        self._methods = methods
        self._journal = journal
        self._shown = 0
        self._traced: set[tuple[str, str]] = set()  # the first failure of a kind carries its traceback
        # For each method with no map yet, the kinds of its errors.
        self._unproven = {label: Counter[str]() for label in unproven}

    def __iadd__(self, part: Outcome) -> Self:
        errors, part.errors = part.errors, []
        self.outcome += part
        traces = {(label, reason): trace for label, reason, trace in errors if trace}
        for failure in part.failures if traces else ():
            kind = failure["method"], kind_of(failure["reason"])
            if kind not in self._traced and (trace := traces.get((failure["method"], failure["reason"]))):
                failure["traceback"] = trace
                self._traced.add(kind)
        failures = part.failures + part.scores.failures
        self._journal += failures
        if self._shown < LISTED_FAILURES:
            for line in failure_lines(failures, self._methods)[: LISTED_FAILURES - self._shown]:
                log.info("%s", line)
                self._shown += 1
        for label, reason, trace in errors:
            if label in self._unproven and not self.outcome.computed[label]:
                kinds = self._unproven[label]
                kinds[kind_of(reason)] += 1
                if len(kinds) == 1 and kinds.total() >= _FIRST_IMAGES:
                    sentence = f"{label} failed alike on each of its first {_FIRST_IMAGES} images: {reason}"
                    raise SaljobError(with_traceback(sentence, trace))
        return self
