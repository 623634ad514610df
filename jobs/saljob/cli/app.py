"""The `saljob` command."""

import gc
import os
import sys
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

import saljob
from saljob.cli.execute import CANNOT_START, carry_out, leave
from saljob.cli.options import (
    MASKS_HELP,
    Column,
    Digits,
    FigureWidth,
    GroupBy,
    Id,
    Images,
    Json,
    LatexNames,
    Logits,
    MaskLevel,
    MasksOn,
    Matte,
    ObjectLabels,
    Only,
    Ours,
    Photos,
    Pooled,
    Report,
    Scheduler,
    Scores,
    Show,
    Store,
    Threshold,
    Workers,
)
from saljob.engine.processes import occupy_standard_streams
from saljob.methods.listing import method_lines

app = typer.Typer(
    help="Salient-object maps for whole image collections.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


class _EachOptionOnce(TyperCommand):
    """Refuses an option that is given twice, where the parser would quietly keep its last value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            if given.count(option) > 1 and not option.multiple and not getattr(option, "is_flag", False):
                print(f"Error: {option.opts[0]} is given more than once, and takes one value.", file=sys.stderr)
                raise typer.Exit(CANNOT_START)
        return super().parse_args(ctx, args)


command = partial(app.command, cls=_EachOptionOnce)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(saljob.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    pass


@command()
def run(
    images: Images,
    method: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A name, all, dsp[area=200], MODEL.onnx or module:function. Repeats. [default: w2ms]",
        ),
    ] = None,
    out: Annotated[str, Option(metavar="STORE", help="The store, as a path or URL.")] = "saliency.zarr",
    masks: Annotated[list[str] | None, Option(metavar="[NAME=]DIR", help=MASKS_HELP)] = None,
    column: Column = None,
    id: Id = None,
    only: Only = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    parameters: Annotated[
        list[str] | None,
        Option("--set", metavar="[METHOD.]NAME=VALUE", help="Change a parameter. Several values are a sweep."),
    ] = None,
    coarse: Annotated[
        str | None, Option(metavar="MAPS", help="For refine: a folder, store or STORE/METHOD.")
    ] = None,
    report: Report = None,
    scores: Scores = None,
    show: Show = None,
    group_by: GroupBy = None,
    pooled: Pooled = False,
    ours: Ours = None,
    digits: Digits = None,
    latex_names: LatexNames = False,
    figure_width: FigureWidth = None,
    mask_level: MaskLevel = None,
    object_labels: ObjectLabels = None,
    masks_on: MasksOn = None,
    logits: Logits = None,
    force: Annotated[bool, Option("--force", help="Make the maps again, even if they are up to date.")] = False,
    limit: Annotated[int | None, Option(metavar="N", help="Take only the first N images.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only print the plan, and what it takes.")] = False,
    archives: Annotated[
        bool, Option("--archives", help="Read zip and tar files even beside loose images.")
    ] = False,
    timeout: Annotated[float, Option(metavar="SECONDS", help="Per image and method.")] = 120,
    memory_limit: Annotated[
        float | None,
        Option(metavar="GB", help="Per process, for your own method. [default: 80% of a worker's]"),
    ] = None,
    device: Annotated[str, Option(metavar="cpu|cuda", help="Where networks run.")] = "cpu",
    backbone: Annotated[
        str | None, Option(metavar="DIR", help="Holds the backbone of net_large. [default: download it]")
    ] = None,
    as_json: Json = False,
) -> None:
    """Make the maps that the store lacks, and score them."""
    method = method or None
    carry_out("run", **locals())


@command("eval")
def evaluate(
    sources: Annotated[
        list[str], Argument(metavar="[NAME=]SOURCE...", help="Stores, and folders of maps; {method} is each.")
    ],
    masks: Annotated[list[str], Option(metavar="[NAME=]DIR", help=MASKS_HELP)],
    images: Annotated[
        list[str] | None, Option(metavar="[NAME=]DIR", help="The photos. [default: where a store says]")
    ] = None,
    only: Only = None,
    report: Report = None,
    scores: Scores = None,
    show: Show = None,
    group_by: GroupBy = None,
    pooled: Pooled = False,
    ours: Ours = None,
    digits: Digits = None,
    latex_names: LatexNames = False,
    figure_width: FigureWidth = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    mask_level: MaskLevel = None,
    object_labels: ObjectLabels = None,
    masks_on: MasksOn = None,
    logits: Logits = None,
    as_json: Json = False,
) -> None:
    """Score and compare existing maps."""
    carry_out("evaluate", **locals())


@command()
def export(
    store: Store,
    directory: Annotated[str, Argument(metavar="DESTINATION", help="A folder, as a path or URL.")],
    method: Annotated[
        str | None, Option(metavar="NAME", help="[default: all, a subfolder each if several]")
    ] = None,
    kind: Annotated[
        str, Option("--as", metavar="KIND", help="map, mask, overlay, cutout, crop; or coco, yolo, parquet.")
    ] = "map",
    fallback: Annotated[
        str | None, Option(metavar="NAME", help="For images that --method has no map of.")
    ] = None,
    corrected: Annotated[
        str | None, Option(metavar="DIR", help="Masks that replace their images' maps.")
    ] = None,
    only: Only = None,
    background: Annotated[
        str | None, Option(metavar="COLOUR", help="Behind a cut-out. [default: none; white for jpg]")
    ] = None,
    trim: Annotated[bool, Option("--trim", help="Keep only the object and a margin.")] = False,
    aspect: Annotated[
        str | None, Option(metavar="W:H", help="Of a crop, or a cut-out's canvas. [default: 1:1]")
    ] = None,
    fill: Annotated[
        float | None, Option(metavar="SHARE", help="Of that canvas, which the object takes. [default: 0.9]")
    ] = None,
    largest: Annotated[bool, Option("--largest", help="Keep only the largest object.")] = False,
    size: Annotated[
        int | None, Option(metavar="PIXELS", help="The longer side. [default: the photo's]")
    ] = None,
    format: Annotated[
        str | None, Option(metavar="png|jpg|webp", help="[default: png; jpg in a training set]")
    ] = None,
    quality: Annotated[int | None, Option(metavar="1-100", help="Of JPEG and WebP. [default: 90]")] = None,
    sharp: Annotated[bool, Option(help="Redraw a cut-out's edge with the edge networks.")] = True,
    threshold: Threshold = None,
    matte: Matte = False,
    boxes: Annotated[bool, Option("--boxes", help="Also write each object's box to objects.csv.")] = False,
    shards: Annotated[bool, Option("--shards", help="Pack the files into WebDataset's tar shards.")] = False,
    with_photos: Annotated[
        bool, Option("--with-photos", help="Put photos and sidecars into the shards too.")
    ] = False,
    prune: Annotated[bool, Option("--prune", help="Delete exported files whose images have gone.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only print the plan.")] = False,
    images: Photos = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Write maps, masks, overlays, cut-outs, crops or a training set."""
    carry_out("export", **locals())


@command()
def table(
    store: Store,
    file: Annotated[str, Argument(metavar="FILE", help="A .csv or .parquet file, as a path or URL.")],
    method: Annotated[str | None, Option(metavar="NAME", help="[default: all]")] = None,
    max_confidence: Annotated[
        float | None, Option(metavar="SHARE", help="Keep only the rows up to this.")
    ] = None,
    threshold: Threshold = None,
    matte: Matte = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Write a row per image and method: the object's box, its share, and how sure the map is."""
    carry_out("table", **locals())


@command()
def train(
    images: Images,
    masks: Annotated[str, Option(metavar="DIR", help="The right answers.")],
    out: Annotated[str, Option(metavar="MODEL.onnx", help="The model to write, for `run --method`.")],
    minutes: Annotated[float, Option(metavar="M", help="The most time to take.")] = 10,
    mask_level: MaskLevel = None,
    object_labels: ObjectLabels = None,
    masks_on: MasksOn = None,
    column: Column = None,
    id: Id = None,
    as_json: Json = False,
) -> None:
    """Fine-tune net on your own masks."""
    carry_out("train", **locals())


@command()
def status(
    store: Store,
    verify: Annotated[bool, Option("--verify", help="Check every map; the next run repairs damage.")] = False,
    as_json: Json = False,
) -> None:
    """Show what a store holds, and what failed."""
    carry_out("status", **locals())


@command()
def reclaim(store: Store, as_json: Json = False) -> None:
    """Free the space of superseded maps, removed images and killed writes."""
    carry_out("reclaim", **locals())


@command()
def methods() -> None:
    """List the methods, with their parameters and papers."""
    print(*method_lines(), sep="\n")


def main() -> None:
    gc.set_threshold(100_000)  # imports and scans make many objects, and little garbage
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # we never use them, and they take time to start
    occupy_standard_streams()
    sys.stdout, sys.stderr = (stream or open(os.devnull, "w") for stream in (sys.stdout, sys.stderr))  # noqa: SIM115
    sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
    try:
        app()
    except OSError as error:  # from printing the help or the methods
        with suppress(OSError):
            print(f"Error: {error.strerror}.", file=sys.stderr, flush=True)
        leave(CANNOT_START)
