"""Stacks, and model spectra to lay over them."""

import tempfile
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter
from numpy.typing import NDArray
from pydantic import Base64Bytes, BaseModel, Field

from oddstar.atlas.stacking import load_model
from oddstar.errors import InputError
from oddstar.option_names import as_controls
from oddstar.portal.dependencies import CONTROLS, HEAVY, Current, IsOwner
from oddstar.portal.requests import Plotted, Where
from oddstar.portal.responses import Answer, Curve, Stack, curve
from oddstar.portal.session import Build
from oddstar.spectra.spectra import Spectra

router = APIRouter()

_PACKED = (b"PK", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"PAR1", b"\x89HDF")


class ModelQuestion(BaseModel):
    content: Base64Bytes
    air: bool | None = None
    unit: Literal["nm", "angstrom", "micron"] | None = None
    resolving_power: Annotated[float, Field(ge=1, le=1e7)] | None = None


class ModelFlux(BaseModel):
    flux: Annotated[list[Annotated[float, Field(ge=-1e30, le=1e30)] | None], Field(fail_fast=True)]


class ScalingQuestion(ModelFlux, Where):
    pass


class Overlay(Answer):
    flux: Curve
    assumptions: list[str]
    """What the file did not tell, and what was done to its wavelengths."""


@router.post("/stacks", dependencies=[HEAVY])
def stacks(question: Plotted, build: Current) -> list[Stack | None]:
    """The median and band of each series, or null for one without stars."""
    cuts = [one.cut for one in question.series]
    return [Stack.of(build.stack(cut)) if len(build.select(cut)) else None for cut in cuts]


@router.post("/model", dependencies=[HEAVY])
def model(question: ModelQuestion, build: Current, owner: IsOwner) -> Overlay:
    """An uploaded spectrum as the survey would see it, with a median of 1."""
    if not owner and question.content.startswith(_PACKED):
        raise InputError("This server takes no compressed files from visitors. Upload plain text or FITS.")
    spectrum = _read_upload(question)
    flux = build.atlas.overlay(spectrum, question.resolving_power, match="median")
    said = [as_controls(assumption, CONTROLS) for assumption in spectrum.origin.assumptions]
    return Overlay(flux=curve(flux), assumptions=said)


@router.post("/scaled-model", dependencies=[HEAVY])
def scaled_model(question: ScalingQuestion, build: Current) -> Curve:
    """What ``model`` gave, scaled to the continuum of a selection's stack."""
    return curve(scaled_to(build, question, question.where))


def scaled_to(build: Build, model: ModelFlux, cut: str) -> NDArray[np.float64]:
    from oddstar.analysis.overlay import match_level

    wavelength = build.atlas.stars.wavelength
    if len(model.flux) != len(wavelength):
        raise InputError("The model is not on the atlas's wavelengths. Upload it again.")
    return match_level(wavelength, np.array(model.flux, float), build.stack(cut).median, "continuum")


def _read_upload(question: ModelQuestion) -> Spectra:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "upload")
        file.write_bytes(question.content)
        try:
            return load_model(file, question.air, question.unit)
        except InputError as error:
            raise InputError(str(error).replace(str(file), "The uploaded file")) from None
