"""How a file is read, in words and in a picture that shows a wrong unit or medium."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from oddstar.errors import InputError
from oddstar.formats.options import Columns, ReadOptions
from oddstar.formats.reading import find_sources, found_and_read
from oddstar.spectra.air import air_to_vacuum
from oddstar.spectra.lines import LINES, Line
from oddstar.spectra.resampling import SPEED_OF_LIGHT, rest_wavelength
from oddstar.spectra.spectra import Spectra
from oddstar.tables.outputs import SEAL, output

FilePath = str | os.PathLike[str]

# Strong in most stars, best first.
_CLOSE_UPS = ("H alpha", "Ca II", "H beta", "Na I D", "Mg I b", "K I", "H gamma", "Brackett")
_PANELS = 4
_INCHES = (9, 5.6)
_MASKED, _AT_REST, _MISTAKEN = "#d55e00", "#0072b2", "#888888"


@dataclass(frozen=True)
class Preview:
    """How one file is read. A notebook shows its `facts` and its picture."""

    facts: dict[str, Any]
    """By name: what was taken for id, wavelength, flux, error and mask, left unused, and assumed."""
    spectrum: Spectra
    """The file's first star, as `oddstar.read` gives it."""

    def __repr__(self) -> str:
        lines = []
        for name, value in self.facts.items():
            texts = value if name == "assumed" else [", ".join(value) if isinstance(value, list) else value]
            lines += [f"{name * (not i):<12}{text}" for i, text in enumerate(texts)]
        return "\n".join(lines)

    def _ipython_display_(self) -> None:
        from IPython.display import Image, display

        print(self)
        display(Image(self.png()))

    def png(self) -> bytes:
        """The spectrum, and close-ups of strong lines with marks where they belong."""
        from oddstar.figures.drawing.files import render

        simulated = self.spectrum.origin.simulated
        return render(lambda box: _draw(box, self.spectrum), _INCHES, ["png"], simulated=simulated, dpi=150)[
            0
        ]


def preview(
    path: FilePath,
    out: FilePath | None = None,
    *,
    air: bool | None = None,
    wavelength_unit: str | None = None,
    grid: tuple[float, float] | None = None,
    columns: Columns | None = None,
    hdu: int | str | None = None,
    wavelengths: FilePath | None = None,
    force: bool = False,
) -> Preview:
    """Read one file as a build would, and tell what was taken for what.

    Parameters
    ----------
    path : a file of spectra; of a folder or zip, the first file is read
    out : a PNG file to draw the first spectrum in
    air, wavelength_unit, grid, columns, hdu, wavelengths : as for `oddstar.read`
    force : replace a file that oddstar did not write
    """
    if out is not None and Path(out).suffix.lower() != ".png":
        raise InputError(f"{out}: a preview is drawn as a PNG. Give a name that ends in .png.")
    options = ReadOptions(air, wavelength_unit, grid, False, columns, hdu, wavelengths)
    source = find_sources(path, (), options)[0]
    batches = found_and_read(source, options)
    found, first = next(batches)
    stars, assumed = len(first), dict.fromkeys(first.origin.assumptions)
    for _, batch in batches:
        stars += len(batch)
        assumed |= dict.fromkeys(batch.origin.assumptions)
    star, taken = first.take(slice(1)), found.taken
    span = f"{len(star.wavelength):,} bins from {star.wavelength[0]:.4f} to {star.wavelength[-1]:.4f} nm"
    facts = {
        "file": source.name,
        "read as": f"{star.origin.survey}, {stars:,} star{'s' * (stars > 1)}",
        "id": f"{taken.id}: {star.source_id[0]}",
        "wavelength": f"{taken.wavelength}: {span} in vacuum",
        "flux": taken.flux,
        "error": taken.error if taken.error and star.flux_error is not None else "none",
        "mask": f"{taken.mask or 'none'}; {np.isnan(star.flux).sum():,} bins are missing",
        "frame": _frame(star)[1],
        "columns": list(star.columns),
        "unused": list(taken.unused),
        "assumed": list(assumed),
    }
    shown = Preview(facts, star)
    if out is not None:
        with output(out, inputs=[path, wavelengths], force=force) as file:
            file.write(shown.png() + SEAL.encode())
    return shown


def _frame(star: Spectra) -> tuple[float, str]:
    """The velocity that a build would take out, and the frame in words."""
    if star.origin.rest_frame:
        return 0, "at rest already"
    if star.origin.observed_frame and star.velocity is not None and np.isfinite(star.velocity[0]):
        return star.velocity[0], f"observed; moved to rest by {star.velocity[0]:.1f} km/s"
    return 0, "not moved to rest, so the star's own velocity shifts its lines"


def _draw(box: Any, star: Spectra) -> None:
    velocity, frame = _frame(star)
    wavelength, flux = rest_wavelength(star.wavelength, velocity), star.flux[0].astype(np.float64)
    error = None if star.flux_error is None else star.flux_error[0]
    lines = _close_ups(wavelength, flux)
    rest = box.under_title(f"{star.source_id[0]} ({star.origin.survey}): {frame}")
    grid = rest.figure.add_gridspec(
        1 + bool(lines), len(lines) or 1, left=0.08, right=0.98, bottom=0.1, top=0.88, hspace=0.5, wspace=0.1
    )
    whole = rest.figure.add_subplot(grid[0, :])
    _trace(whole, wavelength, flux, error)
    whole.set(xlabel="Vacuum wavelength (nm). Orange: masked. Gray: errors.", ylabel="Flux as read")
    whole.set_xscale("log" if wavelength[-1] > 20 * wavelength[0] else "linear")
    for line in LINES:
        if line.name.startswith(_CLOSE_UPS) and wavelength[0] < line.wavelength < wavelength[-1]:
            whole.axvline(line.wavelength, color=_AT_REST, linewidth=0.5, alpha=0.5, zorder=0)
    for column, line in enumerate(lines):
        axes, speed = (
            rest.figure.add_subplot(grid[1, column]),
            SPEED_OF_LIGHT * (wavelength / line.wavelength - 1),
        )
        near = np.abs(speed) <= _reach(wavelength, line)
        _trace(axes, speed[near], flux[near], None if error is None else error[near], steps=True)
        mistake = SPEED_OF_LIGHT * (air_to_vacuum(line.wavelength) / line.wavelength - 1)
        axes.axvline(0, color=_AT_REST, linewidth=1)
        for side in (-mistake, mistake):
            axes.axvline(side, color=_MISTAKEN, linewidth=0.8, linestyle="dashed")
        axes.set(title=f"{line.name} {line.wavelength:.2f}", xlabel="km/s", yticks=[])
    if lines:
        advice = "Lines belong on the blue marks. At the left dashes, try air; at the right ones, vacuum."
        rest.under_title(advice)


def _reach(wavelength: Any, line: Line) -> float:
    """Half the width of a close-up, in km/s."""
    at = np.searchsorted(wavelength, line.wavelength)
    return max(400, 15 * SPEED_OF_LIGHT * (wavelength[at] - wavelength[at - 1]) / line.wavelength)


def _close_ups(wavelength: Any, flux: Any) -> list[Line]:
    """Strong lines where the spectrum was measured: one of each kind before a second of any."""
    kinds = [[line for line in LINES if line.name.startswith(name)][::-1] for name in _CLOSE_UPS]
    inside = [
        (turn, order, line)
        for order, kind in enumerate(kinds)
        for turn, line in enumerate(one for one in kind if _is_measured(wavelength, flux, one))
    ]
    return sorted((line for *_, line in sorted(inside)[:_PANELS]), key=lambda line: line.wavelength)


def _is_measured(wavelength: Any, flux: Any, line: Line) -> bool:
    at = int(np.searchsorted(wavelength, line.wavelength))
    if not 0 < at < len(wavelength) or at in _gaps(wavelength):
        return False
    return bool(np.isfinite(flux[max(at - 3, 0) : at + 3]).any())


def _gaps(x: Any) -> Any:
    """The first bin after each gap between arms or orders."""
    return np.flatnonzero(np.diff(x)[1:] > 20 * np.diff(x)[:-1]) + 2


def _trace(axes: Any, x: Any, flux: Any, error: Any, *, steps: bool = False) -> None:
    masked, gaps = x[np.isnan(flux)], _gaps(x)
    x, flux = np.insert(x, gaps, np.nan), np.insert(flux, gaps, np.nan)
    axes.plot(x, flux, color="black", linewidth=0.5, drawstyle="steps-mid" if steps else "default")
    if np.isfinite(flux).any():
        low, high = np.nanpercentile(flux, [0, 100] if steps else [0.2, 99.8])
        margin = 0.1 * (high - low) or 0.1 * abs(high) or 1
        axes.set_ylim(low - margin, high + margin)
    if error is not None:
        error = np.insert(error, gaps, np.nan)
        axes.fill_between(x, flux - error, flux + error, color="#cccccc", linewidth=0, step="mid")
    axes.plot(masked, np.full(len(masked), 0.02), "|", color=_MASKED, transform=axes.get_xaxis_transform())
    axes.margins(x=0.01)
