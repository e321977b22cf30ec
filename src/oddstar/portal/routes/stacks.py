"""Stacks, and model spectra to lay over them."""

import tempfile
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import Base64Bytes, Field

from oddstar.errors import InputError
from oddstar.portal.dependencies import HEAVY, Current, IsOwner
from oddstar.portal.requests import Plotted, Where
from oddstar.portal.responses import Answer, Curve, Stack, curve
from oddstar.spectra.spectra import Spectra

router = APIRouter()

_PACKED = (b"PK", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"PAR1")


class ModelQuestion(Where):
    content: Base64Bytes
    air: bool | None = None
    unit: Literal["nm", "angstrom"] | None = None
    resolving_power: Annotated[float, Field(ge=1, le=1e7)] | None = None


class Overlay(Answer):
    flux: Curve


@router.post("/stacks", dependencies=[HEAVY])
def stacks(question: Plotted, build: Current) -> list[Stack | None]:
    """The median and band of each series, or null for one without stars."""
    cuts = [one.cut for one in question.series]
    return [Stack.of(build.stack(cut)) if len(build.select(cut)) else None for cut in cuts]


@router.post("/model", dependencies=[HEAVY])
def model(question: ModelQuestion, build: Current, owner: IsOwner) -> Overlay:
    """An uploaded spectrum as the survey would see it, scaled to the stack of a selection."""
    if not owner and question.content.startswith(_PACKED):
        raise InputError("This server takes no compressed files from visitors. Upload plain text or FITS.")
    onto = build.stack(question.where)
    return Overlay(
        flux=curve(build.atlas.overlay(_read_upload(question), question.resolving_power, onto=onto))
    )


def _read_upload(question: ModelQuestion) -> Spectra:
    from oddstar.formats.reading import read

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "upload")
        file.write_bytes(question.content)
        try:
            return read(file, air=question.air, wavelength_unit=question.unit)
        except InputError as error:
            raise InputError(str(error).replace(str(file), "The uploaded file")) from None
