"""What can be measured, and how each measurement is made from a build."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from numpy.typing import NDArray

from oddstar.analysis.noise import estimate_correlation
from oddstar.analysis.windows import CALCIUM, Window, window
from oddstar.metric.sampling import choose
from oddstar.progress import Advance
from oddstar.store.arrays import Part, gather
from oddstar.store.stars import Stars
from oddstar.threads import chunks, map_chunks, map_threads
from oddstar.work.map_history import map_columns

if TYPE_CHECKING:
    from oddstar.analysis.widths import WidthMeter

_NOISE_STARS = 600
_CHUNK = 4096
_FEW_STARS = 400
_QUALITY_CHUNK = 32_768


@dataclass(frozen=True)
class Recipe:
    """A measurement as the user asked for it. It is saved, so that a rebuilt atlas can be measured again."""

    name: str
    kind: Literal["slope", "width", "map_quality"]
    windows: tuple[Window, ...] = ()
    """For a width: the windows whose widths are summed."""
    map: str | None = None

    def __str__(self) -> str:
        if self.kind == "width":
            return "equivalent width over " + "; plus ".join(map(str, self.windows))
        if self.kind == "slope":
            return "slope of the line of least absolute deviation"
        return f"share of true neighbors kept near on the {self.map or 'default'} map"

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        return cls(**fields | {"windows": tuple(window(**one) for one in fields["windows"])})

    def units(self, stars: Stars) -> dict[str, str]:
        """The columns that it gives, with their units."""
        if self.kind != "width":
            return {self.name: "1/nm" if self.kind == "slope" else ""}
        has_errors = stars.parts[0].flux_error is not None
        return dict.fromkeys([self.name, f"{self.name}_error"][: 1 + has_errors], "nm")

    def inputs(self, stars: Stars) -> str:
        """Text that changes whenever the values would."""
        on_map = stars.column_version(map_columns(stars, self.map)[0]) if self.kind == "map_quality" else ""
        return f"{self.to_json()} {stars.build_id} {on_map}"

    def check(self, stars: Stars) -> None:
        """Raise `InputError` if these spectra lack what the recipe needs."""
        if self.kind == "width":
            _meter(self, stars)

    def measure(self, stars: Stars, advance: Advance) -> NDArray[np.float64]:
        """(columns, n) values for all stars. `advance` is told of stars done."""
        if self.kind == "map_quality":
            return _map_quality(stars, self.map, advance)[None]
        pieces = [(part, rows) for part in stars.parts for rows in chunks(len(part.flux), _CHUNK)]
        done = []
        for values in map_threads(partial(_on_piece, self._method(stars)), pieces):
            done.append(values)
            advance(values.shape[1])
        return np.concatenate(done, axis=1)[: len(self.units(stars))]

    def measure_rows(self, stars: Stars, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        """A slope or a width, without errors, for a few stars."""
        method, flux = self._method(stars, errors=False), [part.flux for part in stars.parts]
        done = map_chunks(lambda some: method(gather(flux, rows[some]), None)[0], len(rows), _FEW_STARS)
        return np.concatenate(done)

    def _method(self, stars: Stars, *, errors: bool = True) -> Callable[..., NDArray[np.float64]]:
        if self.kind == "slope":
            from oddstar.analysis.slopes import l1_slopes

            return lambda flux, _: l1_slopes(stars.wavelength, flux)[None]
        meter = _meter(self, stars)
        correlation = noise_correlation(stars) if errors else None
        return lambda flux, flux_error: np.array(meter.measure(flux, flux_error, correlation))


SLOPE = Recipe("slope", "slope")
CALCIUM_LINES = tuple(Recipe(name, "width", (one,)) for name, one in CALCIUM.items())
CALCIUM_SUM = Recipe("ew_cat", "width", tuple(CALCIUM.values()))


def noise_correlation(stars: Stars) -> NDArray[np.float64] | None:
    """The correlation between bins at lags 0, 1, ..., from a sample of an atlas; None if it has no errors."""
    sample = stars.spectra(choose(stars.source_id, _NOISE_STARS, 0, "noise"))
    return None if sample.flux_error is None else estimate_correlation(sample.flux, sample.flux_error)


def _meter(recipe: Recipe, stars: Stars) -> "WidthMeter":
    from oddstar.analysis.widths import WidthMeter  # Numba takes half a second to import.

    return WidthMeter(stars.wavelength, recipe.windows)


def _on_piece(method: Callable[..., NDArray[np.float64]], piece: tuple[Part, slice]) -> NDArray[np.float64]:
    part, rows = piece
    return method(part.flux[rows], None if part.flux_error is None else np.asarray(part.flux_error[rows]))


def _map_quality(stars: Stars, map_name: str | None, advance: Advance) -> NDArray[np.float64]:
    from oddstar.analysis.map_quality import REFERENCE_STARS, kept_neighbors

    xy = stars.table(names=map_columns(stars, map_name)).to_numpy().astype(np.float64)
    reference = np.sort(choose(stars.source_id, REFERENCE_STARS, 0, "map quality"))
    own = np.full(len(stars), -1)
    own[reference] = np.arange(len(reference))
    reference_leaves = stars.leaves(reference)
    quality = np.empty(len(stars))
    for rows in chunks(len(stars), _QUALITY_CHUNK):
        leaves = stars.leaves(np.arange(rows.start, rows.stop))
        quality[rows] = kept_neighbors(leaves, xy[rows], own[rows], reference_leaves, xy[reference])
        advance(len(leaves))
    return quality
