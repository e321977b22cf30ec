"""The table of all that can be measured, which the command, `score` and the portal go by."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, Any, Literal

from oddstar.analysis.windows import CALCIUM, Continuum, Window, window
from oddstar.work.learned_kinds import Classification, Estimate
from oddstar.work.measurement_base import Measured, Measurement

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from oddstar.progress import Advance
    from oddstar.store.stars import Stars
    from oddstar.work.measurement_base import Meter, Values

_NOISE_STARS = 600


@dataclass(frozen=True, kw_only=True)
class Slope(Measurement):
    title = "Continuum slope"
    summary = "The slope of a straight line fitted with the L1 norm."
    button = "Measure slope"

    kind: Literal["slope"] = "slope"
    name: str = "slope"

    def __str__(self) -> str:
        return "slope of the line of least absolute deviation"

    def units(self, stars: Stars) -> dict[str, str]:
        return {self.name: "1/nm"}

    def command(self) -> list[str]:
        return super().command() + ["--name", self.name] * (self.name != Slope.name)

    def fit(self, atlas: Measured) -> Meter:
        from oddstar.analysis.slopes import l1_slopes

        return lambda flux, _: [l1_slopes(atlas.stars.wavelength, flux)]


class _Widths(Measurement):
    """The summed equivalent width of some windows, and its error if the spectra have errors."""

    windows: tuple[Window, ...]

    def __str__(self) -> str:
        return "equivalent width over " + "; plus ".join(map(str, self.windows))

    def units(self, stars: Stars) -> dict[str, str]:
        has_errors = stars.manifest.has_errors
        return dict.fromkeys([self.name, f"{self.name}_error"][: 1 + has_errors], "nm")

    def check(self, atlas: Measured) -> None:
        self.fit(atlas)

    def fit(self, atlas: Measured) -> Meter:
        from oddstar.analysis.widths import WidthMeter

        meter, columns = WidthMeter(atlas.stars.wavelength, self.windows), len(self.units(atlas.stars))
        correlation = cache(lambda: noise_correlation(atlas.stars))
        return lambda flux, error: meter.measure(flux, error, None if error is None else correlation())[
            :columns
        ]


@dataclass(frozen=True, kw_only=True)
class Width(_Widths):
    title = "Any line"
    summary = "The equivalent width of a window, in vacuum nm."

    kind: Literal["width"] = "width"
    name: str = ""
    low: float
    high: float
    continuum: Continuum | None = None

    @property
    def windows(self) -> tuple[Window, ...]:  # type: ignore[override]
        return (window(self.low, self.high, self.continuum),)

    def resolve(self, atlas: Measured) -> list[Measurement]:
        (one,) = self.windows
        return [Width(name=self.name or f"ew_{one.low:.7g}_{one.high:.7g}".replace(".", "p"), **vars(one))]

    def command(self) -> list[str]:
        if self in CALCIUM_LINES:
            return CALCIUM_SUM.command()
        level = self.windows[0].continuum
        rule = ["--bands", *level[0], *level[1]] if isinstance(level, tuple) else ["--level", level]
        return list(map(str, ["measure", "--width", self.low, self.high, "--name", self.name, *rule]))


@dataclass(frozen=True, kw_only=True)
class Calcium(_Widths):
    title = "Ca II triplet"
    summary = "Equivalent widths of the three Ca II lines and their sum, with errors."
    button = "Measure Ca II"
    windows = tuple(CALCIUM.values())

    kind: Literal["calcium"] = "calcium"
    name: str = "ew_cat"

    def resolve(self, atlas: Measured) -> list[Measurement]:
        return [*CALCIUM_LINES, self]


@dataclass(frozen=True, kw_only=True)
class MapQuality(Measurement):
    title = "Map quality"
    summary = "How well the map keeps each star's true neighbors."
    button = "Measure the map"

    kind: Literal["map_quality"] = "map_quality"
    name: str = "map_quality"
    map: str | None = None

    def __str__(self) -> str:
        return f"share of true neighbors kept near on the {self.map or 'default'} map"

    def units(self, stars: Stars) -> dict[str, str]:
        return {self.name: ""}

    def resolve(self, atlas: Measured) -> list[Measurement]:
        suffix = self._axes(atlas)[0].removeprefix("map_x")
        return [replace(self, name=f"map_quality{suffix}", map=self.map if suffix else None)]

    def command(self) -> list[str]:
        return super().command() + (["--map", self.map] if self.map else [])

    def inputs(self, atlas: Measured) -> str:
        return atlas.stars.column_version(self._axes(atlas)[0])

    def fit(self, atlas: Measured) -> Meter:
        from oddstar.work.map_quality import quality_meter

        return quality_meter(atlas.stars, self.map)

    def measure(self, atlas: Measured, advance: Advance) -> Values:
        from oddstar.work.map_quality import quality_of_all

        return [quality_of_all(atlas.stars, self.map, advance)]

    def _axes(self, atlas: Measured) -> tuple[str, str]:
        from oddstar.work.map_history import map_columns

        return map_columns(atlas.stars, self.map)


@dataclass(frozen=True, kw_only=True)
class Velocities(Measurement):
    title = "Velocities"
    summary = "The offset from the rest frame, a second set of lines, and broadening, by cross-correlation."
    button = "Measure velocities"

    kind: Literal["velocities"] = "velocities"
    name: str = "velocity"

    def __str__(self) -> str:
        return "cross-correlation with the mean spectrum of sharp-lined stars like each"

    def units(self, stars: Stars) -> dict[str, str]:
        return {"velocity": "km/s", "second_velocity": "km/s", "double_lined": "", "broadening": "km/s"}

    def inputs(self, atlas: Measured) -> str:
        return atlas.stars.manifest.stages.get("oddness_model", "")

    def fit(self, atlas: Measured) -> Meter:
        from oddstar.discovery.columns import velocity_columns

        return partial(velocity_columns, atlas.stars.discovery_model)


KINDS: dict[str, type[Measurement]] = {
    kind.kind: kind for kind in (Slope, Calcium, Width, Velocities, MapQuality, Classification, Estimate)
}

SLOPE = Slope()
CALCIUM_LINES = tuple(Width(name=name, **vars(one)) for name, one in CALCIUM.items())
CALCIUM_SUM = Calcium()


@lru_cache(256)
def from_json(text: str) -> Measurement:
    """A saved measurement."""
    fields = {name: _frozen(value) for name, value in json.loads(text).items() if value is not None}
    # Version 0.1 gave every kind a list of windows, and saved the triplet's sum as a width of three.
    if windows := fields.pop("windows", ()):
        one = {name: _frozen(value) for name, value in windows[0].items()}
        fields |= one if len(windows) == 1 else {"kind": "calcium"}
    return KINDS[fields["kind"]](**fields)


def noise_correlation(stars: Stars) -> NDArray[np.float64] | None:
    """The correlation between bins at lags 0, 1, ..., from a sample of an atlas; None if it has no errors."""
    from oddstar.analysis.noise import estimate_correlation
    from oddstar.metric.sampling import choose

    sample = stars.spectra(choose(stars.source_id, _NOISE_STARS, 0, "noise"))
    return None if sample.flux_error is None else estimate_correlation(sample.flux, sample.flux_error)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
