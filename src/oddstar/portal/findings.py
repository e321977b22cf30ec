"""What the build found, as cuts for the page to offer: the verdicts, and the lines where features gather."""

from typing import get_args

from oddstar.atlas.atlas import Atlas
from oddstar.cuts.text import quote_text
from oddstar.portal.responses import Found
from oddstar.spectra.lines import LINES, Line
from oddstar.spectra.resampling import SPEED_OF_LIGHT

_REAL = "verdict IN ('real feature', 'rare class')"
_NEAR_KM_S, _NEAR_BINS = 300, 3
_LINES_OFFERED = 2
_FEWEST_AT_A_LINE = 3


def verdicts(atlas: Atlas) -> list[Found]:
    """The stars of each verdict that some star has, the surest first. None in an atlas without verdicts."""
    from oddstar.discovery.verdicts import Verdict

    if "oddness" not in atlas.scores:
        return []
    found = (_found(atlas, verdict, f"verdict = {quote_text(verdict)}") for verdict in get_args(Verdict))
    return [one for one in found if one.size]


def busiest_lines(atlas: Atlas) -> list[Found]:
    """The real features and rare classes at the named lines that have the most."""
    if "oddness" not in atlas.scores:
        return []
    wavelength = atlas.stars.wavelength
    places = atlas.select(_REAL).table(["feature_wavelength"])["feature_wavelength"].drop_nulls()
    step = (wavelength[-1] - wavelength[0]) / len(wavelength)

    def window(line: Line) -> tuple[float, float]:
        half = max(line.wavelength * _NEAR_KM_S / SPEED_OF_LIGHT, _NEAR_BINS * step)
        return round(line.wavelength - half, 2), round(line.wavelength + half, 2)

    def crowd(line: Line) -> tuple[int, float]:
        """Of two lines that hold the same stars, the nearer wins."""
        near = places.filter(places.is_between(*window(line)))
        return len(near), -float(abs(near.to_numpy() - line.wavelength).sum())

    found, lines = list[Found](), [line for line in LINES if wavelength[0] < line.wavelength < wavelength[-1]]
    while lines and len(found) < _LINES_OFFERED:
        if crowd(line := max(lines, key=crowd))[0] < _FEWEST_AT_A_LINE:
            break
        low, high = window(line)
        cut = f"{_REAL} AND feature_wavelength BETWEEN {low} AND {high}"
        found.append(_found(atlas, f"odd at {line.name} {line.wavelength:.1f} nm", cut))
        places = places.filter(~places.is_between(low, high))
    return found


def _found(atlas: Atlas, description: str, cut: str) -> Found:
    return Found(description=description, cut=cut, size=len(atlas.select(cut)))
