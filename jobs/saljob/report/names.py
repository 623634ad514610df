"""Methods' names, as text and as LaTeX."""

import re

_ESCAPES = str.maketrans(
    {
        **{c: f"\\{c}" for c in "&%$#_{}"},
        **{c: f"{{{c}}}" for c in "[]*"},  # after \\ they would be taken for its arguments
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "²": r"\textsuperscript{2}",
        "\n": " ",
    }
)
_RAISED, _LOWERED = str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"), str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def escaped(text: str) -> str:
    return text.translate(_ESCAPES)


def plain(latex: str) -> str:
    r"""Spell raw LaTeX as text, for a figure or a page: U²-Net for `U$^2$-Net~\cite{u2}`."""
    text = re.sub(r"~?\\cite\w*(\[.*?\])?\{.*?\}", "", latex)
    text = re.sub(r"([\^_])(?:\{([\d+-]+)\}|(\d))", _raised_or_lowered, text.replace(r"\_", "\0"))
    text = re.sub(r"\\[a-zA-Z]+(?=\{)|(?<!\\)[${}^]|\\", "", text)
    return text.replace("~", " ").replace("\0", "_").strip() or latex


def _raised_or_lowered(found: re.Match[str]) -> str:
    return (found[2] or found[3]).translate(_RAISED if found[1] == "^" else _LOWERED)
