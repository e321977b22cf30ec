"""The paper's figures and table for any atlas, as one page and as files for a journal."""

import base64
import re
from collections.abc import Sequence
from pathlib import Path

import jinja2

from oddstar.atlas.atlas import Atlas, FilePath
from oddstar.atlas.stacking import read_model
from oddstar.errors import InputError
from oddstar.figures import classes, overview, paper, weirdest
from oddstar.figures.exhibits import Omission, Plate, Section
from oddstar.figures.latex import latex_table
from oddstar.figures.methods import methods
from oddstar.figures.style import Format, render
from oddstar.progress import say, track
from oddstar.spectra.spectra import Spectra
from oddstar.store import provenance
from oddstar.tables.atomic import replacing

PAGE = "report.html"

_MARKER = ".oddstar-report"
_FIGURE_FILE = re.compile(r"figure-(\d\d|a\d)\.(png|pdf)")
_FORMATS: tuple[Format, ...] = ("png", "pdf")


def report(
    atlas: Atlas | FilePath,
    out: FilePath,
    *,
    models: Sequence[FilePath | Spectra] = (),
    air: bool | None = None,
    wavelength_unit: str | None = None,
) -> Path:
    """Write the counterparts of the paper's figures and Table 1. The atlas is only read.

    Parameters
    ----------
    out
        A new or empty folder, or that of an earlier report. It gets ``report.html``, which needs no other
        file, each figure as PNG and PDF, and Table 1 as CSV and LaTeX.
    models
        Up to six spectra for figure 7: files, or what `oddstar.read` gives.
    air, wavelength_unit
        Whether the wavelengths in those files are in air, and their unit, where the files do not tell.

    Returns
    -------
    The page's path.
    """
    atlas = atlas if isinstance(atlas, Atlas) else Atlas(atlas, read_only=True)
    overlays = _read_models(atlas, models, air=air, wavelength_unit=wavelength_unit)
    folder = Path(out).expanduser()
    _claim(folder)
    with track("Measuring", 1):
        listed = weirdest.weirdest_stars(atlas)
        sections = _sections(atlas, listed, overlays)
    exhibits = [exhibit for section in sections for exhibit in section.exhibits]
    files = _draw([plate for plate in exhibits if isinstance(plate, Plate)], atlas.stars.origin.simulated)
    csv, tex = weirdest.TABLE_FILES
    files[tex] = latex_table(weirdest.as_table(atlas, listed)).encode()
    files[PAGE] = _page(atlas, sections, files).encode()

    provenance.write(
        atlas.stars, weirdest.as_frame(listed), folder / csv, {"content": "the weirdest stars"}, force=True
    )
    _save(folder, files)
    for omission in exhibits:
        if isinstance(omission, Omission):
            say(f"Left out: {omission.figures}. {omission.reason}")
    return folder / PAGE


def _read_models(
    atlas: Atlas, models: Sequence[FilePath | Spectra], **options: object
) -> list[classes.Model]:
    if len(models) > classes.MAX_MODELS:
        raise InputError(f"Figure 7 holds up to {classes.MAX_MODELS} models, not {len(models)}.")
    found = []
    for given in models:
        spectrum = given if isinstance(given, Spectra) else read_model(given, **options)
        name = str(spectrum.source_id[0]) if isinstance(given, Spectra) else Path(given).name
        try:
            atlas.overlay(spectrum)
        except InputError as error:
            raise InputError(f"Cannot overlay {name}. {error}") from error
        found.append(classes.Model(name, spectrum))
    return found


def _claim(folder: Path) -> None:
    """Make sure before the work starts that the folder can be written, and holds nothing to lose."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / _MARKER).exists() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty and holds no earlier report. Choose another folder.")
        (folder / _MARKER).touch()
    except OSError as error:
        raise InputError(f"Cannot write the report in {folder}: {error.strerror}.") from error


def _sections(
    atlas: Atlas, listed: Sequence[weirdest.Listed], models: Sequence[classes.Model]
) -> list[Section]:
    splits = classes.split_classes(atlas)
    return [
        overview.overview(atlas),
        *classes.class_sections(atlas, splits, models),
        overview.identical_stars(atlas),
        weirdest.weirdest_section(atlas, listed),
        paper.reproduction(atlas, splits),
        Section("Beyond the paper", [*classes.own_groups(atlas), overview.calcium_widths(atlas)]),
        *methods(atlas, simbad=any(star.simbad_name for star in listed)),
    ]


def _draw(plates: Sequence[Plate], simulated: bool) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    with track("Drawing", len(plates)) as advance:
        for plate in plates:
            pictures = render(plate.draw, plate.inches, _FORMATS, simulated=simulated)
            files |= {f"{plate.stem}.{format}": data for format, data in zip(_FORMATS, pictures, strict=True)}
            advance(1)
    return files


def _page(atlas: Atlas, sections: Sequence[Section], files: dict[str, bytes]) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("oddstar.figures", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template(PAGE).render(
        name=atlas.path.resolve().name,
        info=atlas.info(),
        paper=paper.TITLE,
        sections=sections,
        kind=lambda exhibit: type(exhibit).__name__,
        embedded=lambda name: base64.b64encode(files[name]).decode(),
    )


def _save(folder: Path, files: dict[str, bytes]) -> None:
    for name, data in files.items():
        with replacing(folder / name) as file:
            file.write(data)
    for path in folder.iterdir():
        if _FIGURE_FILE.fullmatch(path.name) and path.name not in files:
            path.unlink()  # An earlier report's figure would pass for one of this report's.
