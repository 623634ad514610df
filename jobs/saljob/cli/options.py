"""The arguments and options that several commands share."""

from typing import Annotated

from typer import Argument, Option

# Typer does not look inside a `type` statement, so these aliases are plain assignments.
Images = Annotated[
    str, Argument(metavar="IMAGES", help="A folder, an archive, a list or a table of images; a path or URL.")
]
Store = Annotated[str, Argument(metavar="STORE", help="A store, as a path or URL.")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Workers = Annotated[int | None, Option(metavar="N", help="Local workers. [default: the usable cores]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="A running Dask scheduler, or its file.")]
Report = Annotated[str | None, Option(metavar="DIR", help="Write an HTML report, tables and figures here.")]
Photos = Annotated[str | None, Option(metavar="DIR", help="The photos. [default: where the store says]")]
Scores = Annotated[
    list[str] | None,
    Option("--score", "--scores", metavar="NAME,...", help="Those that tables give, and any dear ones."),
]
Show = Annotated[list[str] | None, Option(metavar="IMAGE", help="A row of the qualitative figure. Repeats.")]
MASKS_HELP = (
    "Ground truth: a folder, or a table's column. With {set} in it, or repeated with names: several data sets."
)
Threshold = Annotated[
    int | None,
    Option(metavar="LEVEL", help="Object is above this. [default: a half for networks, else Otsu's]"),
]
Matte = Annotated[bool, Option("--matte", help="Take the maps for probabilities, as a network's are.")]
MaskLevel = Annotated[
    int | None,
    Option(metavar="LEVEL", min=0, max=254, help="A mask is object above this. [default: by the masks]"),
]
ObjectLabels = Annotated[
    str | None, Option(metavar="N,N...", help="A mask is object where it has these values.")
]
MasksOn = Annotated[
    str | None,
    Option(metavar="upright|stored", help="How masks lie on photos that EXIF turns. [default: by the photo]"),
]
GroupBy = Annotated[str | None, Option(metavar="size|folder|FILE.csv:COLUMN", help="Also score each group.")]
Pooled = Annotated[bool, Option("--pooled", help="Add a column over the images of all sets.")]
Ours = Annotated[str | None, Option(metavar="NAME", help="The method to draw solid, bold and on top.")]
Digits = Annotated[int | None, Option(metavar="N", help="Decimals in tables. [default: 3]")]
LatexNames = Annotated[bool, Option("--latex-names", help="The methods' names are raw LaTeX.")]
FigureWidth = Annotated[
    str | None, Option(metavar="column|page", help="[default: a column for one panel, else a page]")
]
Logits = Annotated[
    bool | None, Option(help="Whether maps with values outside [0, 1] are logits.", show_default=False)
]
Column = Annotated[
    str | None, Option(metavar="NAME", help="A table's paths, URLs or bytes. [default: the one that fits]")
]
Id = Annotated[str | None, Option(metavar="NAME", help="A table's column that names the images.")]
Only = Annotated[
    str | None,
    Option(metavar="FILE", help="Take only these: a list of names, or a table with an image column."),
]
