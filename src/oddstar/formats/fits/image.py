"""Spectra in FITS images: one in each, in its rows or bands, or with wavelengths and errors beside it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.formats.column_names import find_roles, is_doubtful, plays_a_part, roles_among
from oddstar.formats.fits.axis import multispec_wavelengths
from oddstar.formats.limits import batch_stars, check_bins
from oddstar.formats.options import ReadOptions
from oddstar.formats.positions import by_position, like_wavelengths
from oddstar.formats.rows import Extension, NoSpectrum, Rows
from oddstar.threads import chunks

Planes = dict[str, NDArray[Any]]

_MOST_PLANES = 8
_UNCERTAINTIES = {"VarianceUncertainty": "variance", "InverseVariance": "ivar"}


def flux_images(hdus: Any, among: list[Any], options: ReadOptions) -> list[tuple[Any, int]]:
    """The images that may be flux, each with its rank as a `Extension`."""
    images = [(name, hdu) for name, hdu in _images(hdus) if hdu in among]
    named = [hdu for name, hdu in images if _as_name(dict(options.chosen).get("flux"), hdus) == name]
    if named or options.hdu is not None:
        return [(hdu, Extension.FLUX) for hdu in named or [hdu for _, hdu in images]]
    given = {_as_name(name, hdus) for _, name in options.chosen}
    ranked = []
    for name, hdu in images:
        is_first = hdu is hdus[0] or (hdu is images[0][1] and not hdu.name)
        if name in ("flux", "sci"):
            ranked.append((hdu, Extension.FLUX))
        elif find_roles((name,)).flux or (is_first and not plays_a_part(name)):
            ranked.append((hdu, Extension.FIRST_IMAGE))
        elif not (plays_a_part(name) or name in given or (hdu.name and is_doubtful(name))):
            ranked.append((hdu, Extension.OTHER))
    return ranked


def _images(hdus: Any) -> list[tuple[str, Any]]:
    """Each image, after its lower-case name or its number."""
    # TOPCAT keeps a table's description in a primary image, marked VOTMETA.
    return [
        (_UNCERTAINTIES.get(hdu.header.get("UTYPE"), hdu.name.lower()) or f"hdu {index}", hdu)
        for index, hdu in enumerate(hdus)
        if hdu.is_image and hdu.shape and all(hdu.shape) and "VOTMETA" not in hdu.header
    ]


def _as_name(wanted: str | None, hdus: Any) -> str | None:
    """A number counts extensions, unless the first image has rows for it to count."""
    images = _images(hdus)
    if wanted and wanted.isdecimal() and images and np.prod(images[0][1].shape) == images[0][1].shape[-1]:
        return next((name for name, hdu in images if hdus.index(hdu) == int(wanted)), wanted)
    return wanted


def image_rows(hdu: Any, hdus: Any, cards: Mapping[str, Any], options: ReadOptions) -> Iterator[Rows]:
    """An image of flux as a table."""
    data, name = np.squeeze(hdu.data), next(name for name, other in _images(hdus) if other is hdu)
    beside = {
        other_name: other
        for other_name, other in sorted(_images(hdus), key=lambda pair: pair[1].ver == hdu.ver)
        if tuple(n for n in other.shape if n > 1) in (data.shape, data.shape[-1:])
    } | {name: hdu}
    chosen = {role: _as_name(wanted, hdus) or "" for role, wanted in options.chosen}
    is_flux = chosen.get("flux") == name
    if data.ndim > 1 and not is_flux and (rows := _from_planes(data, hdu, cards, options)):
        yield _with_orders(rows, hdu, cards, options)
        return
    # The first image is the flux that an extension named ERR goes with.
    own = "flux" if name == "primary" and "flux" not in beside else name
    beside = {own if key == name else key: image for key, image in beside.items()}
    roles = roles_among(list(beside), tuple((chosen | {"flux": own}).items()))
    roles = replace(roles, id=None, sure_id=False)
    in_rows = re.search("multispec|equispec", str(cards.get("WAT0_001"))) or len(roles.per_bin) > 1 or is_flux
    if data.ndim not in (1, 2) or (data.ndim == 2 and not in_rows):
        raise NoSpectrum(
            f"it holds an image of {' x '.join(map(str, hdu.shape[::-1]))} pixels, and does not say what its "
            f"rows are. Give `columns='flux=1,error=2'`, or `columns='flux={name}'` if each is a star."
        )
    check_bins(data.shape[-1])
    columns = {key: np.broadcast_to(np.squeeze(beside[key].data), data.shape) for key in roles.per_bin}
    units = {key: str(image.header.get("BUNIT") or "") for key, image in beside.items()}
    whole = _with_orders(Rows(columns, roles, list(beside), units, numbered=True), hdu, cards, options)
    # Orders, which have wavelengths of their own, must stay together.
    size = len(data) if data.ndim == 1 or whole.roles.wavelength else batch_stars(data.shape[-1])
    for batch in chunks(len(data), size):
        yield replace(whole, columns={k: v[batch] for k, v in whole.columns.items()}, start=batch.start)


def _from_planes(data: NDArray[Any], hdu: Any, cards: Mapping[str, Any], options: ReadOptions) -> Rows | None:
    """An image's rows or bands as columns, if its header, the options or a row of wavelengths tell how."""
    keys = ("BANDID",) * (len(hdu.shape) > 2 and hdu.shape[0] > 1) + ("ARRAY", "ROW")
    labels = [
        next(filter(None, (cards.get(f"{key}{n}") for key in keys)), "") for n in range(1, len(data[:9]) + 1)
    ]
    if any(labels) and len(data) <= _MOST_PLANES:
        names = [
            re.split(" - |:", str(text))[0].strip().lower() or str(n) for n, text in enumerate(labels, 1)
        ]
        names = [str(n) if name in names[: n - 1] else name for n, name in enumerate(names, 1)]
        return Rows(
            dict(zip(names, data, strict=True)), roles_among(names, options.chosen), names, numbered=True
        )
    by_number = any(name.isdecimal() for _, name in options.chosen)
    for axis in range(data.ndim):
        planes = np.moveaxis(data, axis, 0)
        first = planes[0].reshape(-1, planes.shape[-1])
        fits = data.ndim <= 3 and len(planes) <= min(_MOST_PLANES, planes.shape[-1] - 1)
        if fits and (by_number or (all(map(like_wavelengths, first)) and not _continues(planes))):
            columns: Planes = {str(n): plane for n, plane in enumerate(planes, 1)}
            # Spextool adds a row of flags.
            flags = len(planes) == 4 and not by_number and (np.nan_to_num(planes[3]) % 1 == 0).all()
            sample = {
                n: plane.reshape(first.shape)[0] for n, plane in columns.items() if not flags or n != "4"
            }
            roles, assumed = by_position(sample, options, gridded=True)
            return Rows(columns, roles, list(columns), numbered=True, assumptions=assumed)
    return None


def _continues(planes: NDArray[Any]) -> bool:
    """Whether the second plane is wavelengths too, as in an image of those of each order."""
    first, second = (plane.reshape(-1, plane.shape[-1])[0] for plane in planes[:2])
    return like_wavelengths(second) and 0.5 < np.nanmedian(second) / np.nanmedian(first) < 2


def _with_orders(rows: Rows, hdu: Any, cards: Mapping[str, Any], options: ReadOptions) -> Rows:
    """With only the columns that play a part, and the wavelengths of IRAF's multispec among them."""
    columns = {name: rows.columns[name] for name in rows.roles.per_bin}
    if cards.get("CTYPE1") != "MULTISPE" or rows.roles.wavelength or not columns or options.gives_wavelengths:
        return replace(rows, columns=columns)
    shape = columns[rows.roles.per_bin[0]].shape
    columns["multispec"] = multispec_wavelengths(hdu.header, (1, *shape)[-2:]).reshape(shape)
    return replace(rows, columns=columns, roles=replace(rows.roles, wavelength="multispec"))
