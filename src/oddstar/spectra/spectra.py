"""Spectra on one wavelength grid."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.spectra.origin import Normalization as Normalization
from oddstar.spectra.origin import Origin as Origin


@dataclass(frozen=True, eq=False, repr=False)
class Spectra:
    """Spectra of n stars on one grid of wavelengths.

    Attributes
    ----------
    source_id : (n,) int64 or text
    wavelength : (bins,) float64, increasing, vacuum nm
    flux : (n, bins) float32, NaN where nothing was measured
    flux_error : (n, bins) float32 standard deviations, or None if the data has none
    columns : catalog values that came with the spectra, each (n,), by lower-case name
    velocity : (n,) km/s from the files' headers, positive when receding, or None
    origin : what the format says about them
    catalogs : the catalogs that ``fetch`` or ``simulate`` saved beside the files, which a build joins by id
    """

    source_id: NDArray[Any]
    wavelength: NDArray[np.float64]
    flux: NDArray[np.float32]
    flux_error: NDArray[np.float32] | None = None
    columns: dict[str, NDArray[Any]] = field(default_factory=dict)
    velocity: NDArray[np.float64] | None = None
    origin: Origin = field(default_factory=Origin)
    catalogs: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        shape = (len(self.source_id), len(self.wavelength))
        for name, values in (("flux", self.flux), ("flux_error", self.flux_error)):
            if values is not None and np.shape(values) != shape:
                raise InputError(
                    f"{name} has shape {np.shape(values)}, but there are {shape[0]} ids "
                    f"and {shape[1]} wavelengths."
                )

    def __len__(self) -> int:
        return len(self.source_id)

    def __repr__(self) -> str:
        return (
            f"<Spectra: {len(self):,} stars ({self.origin.survey}), {len(self.wavelength):,} bins "
            f"from {self.wavelength[0]:g} to {self.wavelength[-1]:g} nm>"
        )

    def take(self, rows: slice | NDArray[Any]) -> Self:
        """The stars picked by a slice, row numbers or a boolean mask."""
        return replace(
            self,
            source_id=self.source_id[rows],
            flux=self.flux[rows],
            flux_error=None if self.flux_error is None else self.flux_error[rows],
            columns={name: values[rows] for name, values in self.columns.items()},
            velocity=None if self.velocity is None else self.velocity[rows],
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PreparedSpectra(Spectra):
    """Spectra as an atlas holds them. If only some stars have errors, the others' are rows of NaN."""

    applied_velocity: NDArray[np.float64]
    """(n,) km/s by which each star was shifted to its rest frame; 0 if it was not."""

    def take(self, rows: slice | NDArray[Any]) -> Self:
        return replace(super().take(rows), applied_velocity=self.applied_velocity[rows])
