"""Spectral features that users know by name. Wavelengths are in vacuum nm."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter


@dataclass(frozen=True)
class Line:
    """A line, band head or interstellar band."""

    name: str
    wavelength: float
    """Vacuum nm."""
    approximate: bool = False
    """A blend, a band, or a value not checked against a laboratory list: good to about 0.1 nm."""
    sign: int = 0
    """+1 if it is only seen in emission, and -1 if only in absorption."""


def _hydrogen(lower: int, upper: int) -> float:
    """The Rydberg formula, good to 0.01 nm."""
    return round(91.17535 / (lower**-2 - upper**-2), 2)


def _approximate(name: str, *wavelengths: float, sign: int = 0) -> list[Line]:
    return [Line(name, wavelength, True, sign) for wavelength in wavelengths]


CA_TRIPLET = (850.035, 854.444, 866.452)
"""The Ca II infrared triplet."""

PASCHEN = {upper: _hydrogen(3, upper) for upper in range(9, 20)}
"""Paschen lines by upper level. P16, P15 and P13 blend with the triplet; P14 is clean."""

DIFFUSE_BAND = 862.314
"""The strongest interstellar band that Gaia sees. It is not at rest in the star's frame."""

TIO_HEADS = (843.4, 844.4, 845.4, 850.7, 856.0, 857.1)
VO_HEADS = (852.3, 854.0, 857.6, 859.9, 862.6, 865.1, 867.0)

_RVS_BAND = [
    *(Line("Ca II", wavelength) for wavelength in CA_TRIPLET),
    *(Line(f"Paschen {upper}", wavelength) for upper, wavelength in PASCHEN.items()),
    Line("DIB", DIFFUSE_BAND, sign=-1),
    *_approximate("Fe I", 847.07, 851.64, 858.46, 861.42, 862.40, 867.71, 869.10),
    *_approximate("Ti I", 852.06, 868.54, 869.47),
    *_approximate("Si I", 855.91, 865.08),
    *_approximate("N I", 863.16, 868.27, 868.85),
    *_approximate("TiO", *TIO_HEADS, sign=-1),
    *_approximate("VO", *VO_HEADS, sign=-1),
]
_OTHER_BANDS = [
    Line("Ca II K", 393.478),
    Line("Ca II H", 396.959),
    *(
        Line(f"H {letter}", _hydrogen(2, upper))
        for upper, letter in enumerate(("alpha", "beta", "gamma", "delta"), start=3)
    ),
    *(Line(f"Brackett {upper}", _hydrogen(4, upper), approximate=True) for upper in range(11, 15)),
    *_approximate("Ca I", 422.79),
    *_approximate("CH G band", 430.5, sign=-1),
    *_approximate("He I", 447.27, 587.73, 668.00),
    *_approximate("Mg I b", 516.88, 517.41, 518.50),
    *_approximate("Na I D", 589.16, 589.76),
    *_approximate("Li I", 670.96),
    *_approximate("K I", 766.70, 770.11),
    *_approximate("O I", 777.55, 844.87),
    *_approximate("Na I", 818.55, 819.71),
    *_approximate("Mg I", 880.92),
]

LINES = tuple(sorted(_RVS_BAND + _OTHER_BANDS, key=lambda line: line.wavelength))
"""The stellar features that plots mark, from blue to red."""

BY_IMPORTANCE = sorted(LINES, key=lambda line: (line.wavelength not in CA_TRIPLET, line.approximate))
"""The order in which a chart names them, as long as it has room."""


def nearest_line(wavelength: float, within: float, among: Sequence[Line] = LINES) -> Line | None:
    """The named feature closest to a wavelength, or None if it is more than `within` nm away.

    The lines are in order of wavelength.
    """
    key = attrgetter("wavelength")
    above = bisect_left(among, wavelength, key=key)
    below = bisect_left(among, among[max(above - 1, 0)].wavelength, key=key)  # The first of its equals.
    line = min(among[below : above + 1], key=lambda line: abs(line.wavelength - wavelength))
    return line if abs(line.wavelength - wavelength) <= within else None
