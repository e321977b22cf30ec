"""A report as a folder: of a sample of stars, or the paper's figures for a whole atlas."""

import re
import zlib
from collections.abc import Sequence
from pathlib import Path

from oddstar.atlas.atlas import Atlas, FilePath
from oddstar.atlas.selection import Selection
from oddstar.atlas.stacking import read_model
from oddstar.errors import InputError
from oddstar.figures.exhibits import Omission
from oddstar.figures.labels import unit_named
from oddstar.figures.page import PAGE, report_files
from oddstar.figures.paper.classes import MAX_MODELS, Models
from oddstar.figures.paper.sections import paper_contents
from oddstar.figures.sample.choice import SPECTRA, choose_sample
from oddstar.figures.sample.sections import sample_contents
from oddstar.progress import track, warn
from oddstar.spectra.spectra import Spectra
from oddstar.tables.atomic import replacing

_MARKER = ".oddstar-report"
"""Holds the checksum of each file that was written."""
_OWN_FILE = re.compile(r"figure-(\d\d|a\d)\.(png|pdf)|table-1\.(csv|ecsv|mrt|tex)")


def report(
    atlas: Atlas | FilePath,
    out: FilePath,
    *,
    where: str | Selection | None = None,
    by: str | None = None,
    columns: Sequence[str] | None = None,
    names: str | None = None,
    spectra: int = SPECTRA,
    unit: str = "nm",
    notes: bool = False,
    models: Sequence[FilePath | Spectra] = (),
    air: bool | None = None,
    wavelength_unit: str | None = None,
    force: bool = False,
) -> Path:
    """Write the report of a sample or, without `where` and `by`, the paper's figures. The atlas is only read.

    Parameters
    ----------
    out
        A new or empty folder, or that of an earlier report. It gets ``report.html``, which needs no other
        file, each figure as PNG and PDF, and Table 1 as LaTeX and for programs.
    where, by
        The sample's cut, and the column whose largest values come first (a rank's smallest).
    columns, names
        The columns of the sample's table, and the one that its stars go by.
    spectra
        How many of the sample's first stars are drawn and explained.
    unit
        In which to show wavelengths: nm, angstrom or micron.
    notes
        Whether the table has your notes.
    models
        Up to six spectra for the paper's figure 7: files, or what `oddstar.read` gives.
    air, wavelength_unit
        Whether the wavelengths in those files are in air, and their unit, where the files do not tell.
    force
        Replace an earlier report whose files have been edited.

    Returns
    -------
    The page's path.
    """
    atlas = atlas if isinstance(atlas, Atlas) else Atlas(atlas, read_only=True)
    shown_in, folder = unit_named(unit), Path(out).expanduser()
    sample, overlays = None, read_models(atlas, models, air=air, wavelength_unit=wavelength_unit)
    if where is not None or by is not None:
        if models:
            raise InputError("Models are for the paper's figure 7, which the report of a sample lacks.")
        cut = where.expression if isinstance(where, Selection) else where or ""
        sample = choose_sample(atlas, cut, by, columns=columns, names=names, spectra=spectra, notes=notes)
    elif columns or names or spectra != SPECTRA:
        raise InputError("`columns=`, `names=` and `spectra=` are for a sample. Choose one with `where=`.")
    _claim(folder, force)
    with track("Measuring", 1):
        contents = (
            sample_contents(sample, shown_in)
            if sample
            else paper_contents(atlas, overlays, shown_in, notes=notes)
        )
    _save(folder, report_files(contents, simulated=atlas.stars.origin.simulated))
    for omission in contents.exhibits:
        if isinstance(omission, Omission):
            warn(f"Left out: {omission.figures}. {omission.reason} {omission.remedy}".strip())
    return folder / PAGE


def read_models(atlas: Atlas, models: Sequence[FilePath | Spectra], **options: object) -> Models:
    """Each model's name, and its flux as the survey would see it."""
    if len(models) > MAX_MODELS:
        raise InputError(f"Figure 7 holds up to {MAX_MODELS} models, not {len(models)}.")
    found = []
    for given in models:
        spectrum = given if isinstance(given, Spectra) else read_model(given, **options)
        name = str(spectrum.source_id[0]) if isinstance(given, Spectra) else Path(given).name
        try:
            found.append((name, atlas.overlay(spectrum, match="median")))
        except InputError as error:
            raise InputError(f"Cannot overlay {name}. {error}") from error
    return found


def _claim(folder: Path, force: bool) -> None:
    """Make sure before the work starts that the folder can be written, and holds nothing to lose."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / _MARKER).exists() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty and holds no earlier report. Choose another folder.")
        (folder / _MARKER).touch()
        written = (folder / _MARKER).read_bytes().split()  # Release 0.1.0 left it empty.
        for path in sorted(folder.iterdir()) if written and not force else ():
            is_own = path.name == PAGE or _OWN_FILE.fullmatch(path.name)
            if is_own and _checksum(path.read_bytes()) not in written:
                raise InputError(
                    f"{path} is not as oddstar wrote it. Choose another folder, or replace the report with "
                    "`force=True`."
                )
    except OSError as error:
        raise InputError(f"Cannot write the report in {folder}: {error.strerror}.") from error


def _checksum(data: bytes) -> bytes:
    return b"%08x" % zlib.crc32(data)


def _save(folder: Path, files: dict[str, bytes]) -> None:
    with replacing(folder / _MARKER) as file:  # First, so that it also knows a half-written report.
        file.write(b" ".join([(folder / _MARKER).read_bytes(), *map(_checksum, files.values())]))
    for name, data in files.items():
        with replacing(folder / name) as file:
            file.write(data)
    for path in folder.iterdir():
        if _OWN_FILE.fullmatch(path.name) and path.name not in files:
            path.unlink()  # An earlier report's file would pass for one of this report's.
