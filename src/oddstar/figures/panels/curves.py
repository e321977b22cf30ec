"""The curves that stacks and single stars are shown by, as on the portal's page."""

from collections.abc import Sequence

from oddstar.analysis.stacks import Neighborhood, Stack
from oddstar.discovery.explanation import Explanation
from oddstar.discovery.residuals import residuals
from oddstar.figures.drawing.style import ACCENT, DARK_GRAY, INK, WARM
from oddstar.figures.panels.spectra import Curve, Span, SpectraPanel, Values

BAND_NOTE = "Band: 2.5th to 97.5th percentile of the stars."


def stack_curve(name: str, color: str, stack: Stack, *, bands: bool = True) -> Curve:
    """A median, in the band that holds 95% of the stars."""
    return Curve(name, color, stack.median, (stack.low, stack.high) if bands else None)


def differences(curves: Sequence[Curve]) -> list[Curve]:
    """Each curve after the first, minus the first."""
    return [Curve("", one.color, one.values - curves[0].values, symbol=one.symbol) for one in curves[1:]]


def model_curve(name: str, flux: Values, color: str = WARM) -> Curve:
    return Curve(name, color, flux, symbol="dashes")


def neighborhood_panel(star: Neighborhood, *, bands: bool = True) -> SpectraPanel:
    """A star, within its errors, over its nearest neighbors."""
    error = star.flux_error if bands else None
    band = None if error is None else (star.flux - error, star.flux + error)
    own = Curve("Star" if band is None else "Star ± 1\N{GREEK SMALL LETTER SIGMA}", INK, star.flux, band)
    others = stack_curve(f"Median of {star.stack.stars} neighbors", ACCENT, star.stack, bands=bands)
    return SpectraPanel(star.wavelength, [others, own], note=BAND_NOTE * bands)


def explanation_panel(why: Explanation, curves: Sequence[Curve] = ()) -> SpectraPanel:
    """A star with what was expected of it, over its residual. `curves` end with the star's own."""
    residual, significance = residuals(why)
    lower = [Curve("", INK, residual)]
    lower += [Curve("Significance, to which a departure is scaled", WARM, significance, symbol="bar")] * bool(
        why.stretches
    )
    spans = [Span(one.low, one.high, WARM, "Departure") for one in why.stretches]
    spans += [Span(one.low, one.high, DARK_GRAY, "Defect") for one in why.defects if one.low < one.high]
    *others, own = curves or [Curve("Star", INK, why.flux)]
    shown = [*others, Curve("Expected", WARM, why.expected, symbol="broad"), own]
    return SpectraPanel(why.wavelength, shown, lower, "Residual (\N{GREEK SMALL LETTER SIGMA})", spans)
