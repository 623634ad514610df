"""`saljob train`."""

import json
import logging
import os
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from saliency_lib import METHODS
from saliency_lib.arrays import Bytes
from saljob.datasets.dataset import Dataset
from saljob.datasets.given import Given
from saljob.datasets.masks import PairedMasks, given_meaning, images_and_masks
from saljob.engine.task import ProgressHook
from saljob.errors import SaljobError, system_errors_explained
from saljob.hashing import digest, digest_json
from saljob.storage.folder import Location
from saljob.storage.local import is_partial
from saljob.storage.location import folder_at, text_of
from saljob.store.lock import LOCK, locked
from saljob.summary import MethodSummary, Summary, failures_of, summarise
from saljob.training.decoding import decoded
from saljob.training.examples import held_out, read_examples, write_examples

_FEWEST_EXAMPLES = 5
_SIGNATURE = b"saljob train"
_STATE, _EXAMPLES, _CHECKPOINT = "state.json", "examples.bytes", "checkpoint"
_OWN_FILES = {_STATE, _EXAMPLES, _CHECKPOINT, LOCK}

log = logging.getLogger(__name__)


@system_errors_explained()
def train(
    images: Location,
    masks: Location,
    out: Location,
    *,
    minutes: float = 10,
    column: str | None = None,
    id: str | None = None,
    mask_level: int | None = None,
    object_labels: str | Sequence[int] | None = None,
    masks_on: str | None = None,
    progress: ProgressHook | None = None,
) -> Summary:
    """Fine-tune `net` on these images and masks, and write the result to `out`, an ONNX file for `run`.

    A fifth of the images, 500 at most, are held out. The result has the scores on those of `net` and of the new
    model. Until that is written, the folder `OUT.training` holds what the same call resumes from.
    """
    deadline, out = time.monotonic() + 60 * minutes, Path(out).expanduser()
    _check(out, minutes)
    photos, paired = images_and_masks(
        Given(images, column, id, text_of(masks)), given_meaning(mask_level, object_labels, masks_on)
    )
    assert paired
    work = out.with_name(f"{out.name}.training")
    if work.exists() and not all(name in _OWN_FILES or is_partial(name) for name in os.listdir(work)):
        raise SaljobError(f"{work} holds files that are not from `saljob train`; choose another --out")
    with locked(folder_at(work)):
        try:
            failures = _prepare(work, photos, paired, deadline)
        except SaljobError:
            shutil.rmtree(work)
            raise
        examples = read_examples(work / _EXAMPLES)
        validation = held_out(len(examples))
        log.info("Training on %s images, with %s held out…", f"{len(examples) - validation:,}", validation)

        from saljob.commands.train.fine_tune import fine_tune  # PyTorch takes seconds to import

        before, after, model = fine_tune(examples, out.name, work / _CHECKPOINT, deadline, progress)
        folder_at(out.parent).write(out.name, model)
        shutil.rmtree(work)
    failures |= photos.refused | paired.pairing.ambiguous
    methods = {
        "net": MethodSummary(scored=validation, scores=before),
        out.name: MethodSummary(images=len(photos) + len(photos.refused), scored=validation, scores=after),
    }
    methods[out.name] |= paired.pairing.summary()
    return summarise(methods, [f for name, why in failures.items() for f in failures_of(name, [out.name], why)])


def _check(out: Path, minutes: float) -> None:
    if not find_spec("torch"):
        raise SaljobError("training needs the train extra: install saljob with `pip install '.[train]'`")
    if not minutes > 0:
        raise SaljobError(f"the minutes must be above 0, not {minutes}")
    if out.suffix != ".onnx" or ":/" in os.fspath(out):
        raise SaljobError(f"--out must be a local file whose name ends in .onnx, not {out}")
    if out.exists() and _SIGNATURE not in out.read_bytes():
        raise SaljobError(f"{out} exists and is not from `saljob train`; choose another --out")


def _prepare(work: Path, photos: Dataset[bytes], masks: PairedMasks, deadline: float) -> dict[str, str]:
    """Decode the examples, unless an earlier call did for these very files. Returns why some could not be."""
    inputs = digest_json([digest(photos.stamps), masks.identity(), digest(METHODS["net"].weights.read_bytes())])
    if (work / _STATE).exists() and (state := json.loads((work / _STATE).read_bytes()))["inputs"] == inputs:
        log.info("Resuming from %s.", work)
        return state["failures"]
    for name in (_STATE, _CHECKPOINT):
        (work / name).unlink(missing_ok=True)
    failures: dict[str, str] = {}
    write_examples(work / _EXAMPLES, _enough_in_time(decoded(photos, masks, failures), failures, deadline))
    folder_at(work).write(_STATE, json.dumps({"inputs": inputs, "failures": failures}).encode())
    return failures


def _enough_in_time(examples: Iterable[Bytes], failures: dict[str, str], deadline: float) -> Iterator[Bytes]:
    count = 0
    for count, example in enumerate(examples, 1):
        if time.monotonic() > deadline:
            raise SaljobError(f"the time ran out after decoding {count:,} images; give more --minutes")
        yield example
    if count < _FEWEST_EXAMPLES:
        but = "".join(f" ({name}: {why})" for name, why in [*failures.items()][:1])
        raise SaljobError(f"training needs at least {_FEWEST_EXAMPLES} images with masks, and has {count}{but}")
