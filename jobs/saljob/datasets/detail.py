"""How far a large JPEG may be reduced as it is decoded, which saves much of that time."""

from enum import Enum, auto


class Detail(Enum):
    WHOLE = auto()
    FINE = auto()  # for a network, whose second look enlarges a small object
    COARSE = auto()  # for a classic method, which analyses 120,000 pixels

    def reduction(self, pixels: int) -> int:
        return max((factor for factor, least in _REDUCTIONS[self].items() if pixels >= least), default=1)


# Each factor, and from how many pixels on it is used.
_REDUCTIONS: dict[Detail, dict[int, int]] = {
    Detail.WHOLE: {},
    Detail.FINE: {2: 6_000_000, 4: 64_000_000},
    Detail.COARSE: {2: 3_000_000, 4: 11_000_000, 8: 48_000_000},
}
