"""FITS files in which no spectrum was found, but that one of specutils' loaders knows."""

from contextlib import suppress
from typing import Any

import numpy as np

from oddstar.formats.column_names import Roles
from oddstar.formats.fits.read import Cards
from oddstar.formats.rows import Rows, ragged

# These would only guess at what has been looked at already.
_GENERIC = {"tabular-fits", "wcs1d-fits", "iraf"}


def by_specutils(hdus: Any) -> Rows | None:
    """A row for each spectrum that specutils finds; None if it has no loader for the file."""
    from astropy.io import registry
    from specutils import SpectrumList  # slow to import

    for loader in sorted(
        set(registry.identify_format("read", SpectrumList, None, None, [hdus], {})) - _GENERIC
    ):
        with suppress(
            Exception
        ):  # Its loaders raise errors of many types on a file that is not quite theirs.
            spectra = list(SpectrumList.read(hdus, format=loader))
            if spectra and all(spectrum.flux.ndim == 1 for spectrum in spectra):
                return _as_rows(spectra, loader, hdus)
    return None


def _as_rows(spectra: list[Any], loader: str, hdus: Any) -> Rows:
    from astropy.nddata import StdDevUncertainty

    unit = spectra[0].spectral_axis.unit
    cells = {
        "wavelength": [s.spectral_axis.to_value(unit) for s in spectra],
        "flux": [s.flux.value for s in spectra],
    }
    if all(s.uncertainty is not None for s in spectra):
        cells["error"] = [s.uncertainty.represent_as(StdDevUncertainty).array for s in spectra]
    if all(s.mask is not None for s in spectra):
        cells["mask"] = [np.asarray(s.mask) for s in spectra]
    return Rows(
        {name: ragged(values) for name, values in cells.items()},
        Roles(**{name: name for name in cells}, sure_id=False),
        list(cells),
        {"wavelength": str(unit)},
        cards=Cards(hdus[0].header),
        numbered=True,
        assumptions=(f"The file was read by specutils' loader for {loader}.",),
    )
