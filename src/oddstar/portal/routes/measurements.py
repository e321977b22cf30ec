"""The measurements of an atlas. Only its owner may add or remove one."""

from typing import TYPE_CHECKING, Annotated, Union

from fastapi import APIRouter, Body
from pydantic import BaseModel

from oddstar.analysis.windows import Window
from oddstar.portal.dependencies import HEAVY, OWNER_ONLY, Current
from oddstar.portal.requests import Name
from oddstar.portal.responses import Answer
from oddstar.portal.session import Build
from oddstar.work.measurement_base import Measurement
from oddstar.work.measurement_kinds import KINDS, Width

router = APIRouter()

if TYPE_CHECKING:
    AnyMeasurement = Measurement
else:
    AnyMeasurement = Annotated[
        Union[*(kind for kind in KINDS.values() if not kind.from_labels)], Body(discriminator="kind")
    ]


class MeasurementName(BaseModel):
    name: Name


class MeasurementKind(Answer):
    """One that needs no parameter."""

    kind: str
    title: str
    summary: str
    button: str


class SavedMeasurement(Answer):
    name: str
    columns: list[str]
    definition: str
    window: Window | None
    """If it is a width that can be marked anew."""


class MeasurementList(Answer):
    kinds: list[MeasurementKind]
    saved: list[SavedMeasurement]


class Measured(Answer):
    columns: list[str]
    shown: str


@router.post("/measurement-list")
def measurement_list(build: Current) -> MeasurementList:
    """What can be measured at a click, and what has been."""
    kinds = [MeasurementKind.model_validate(kind) for kind in KINDS.values() if kind.button]
    saved = [
        SavedMeasurement(
            name=name,
            columns=list(one.units(build.atlas.stars)),
            definition=str(one),
            window=one.windows[0] if isinstance(one, Width) else None,
        )
        for name, one in build.atlas.measurements.saved().items()
    ]
    return MeasurementList(kinds=kinds, saved=saved)


@router.post("/measurements", dependencies=[OWNER_ONLY, HEAVY])
def measure(question: AnyMeasurement, build: Current) -> Measured:
    """Measure every star. `shown` is the one of the new columns to look at first."""
    return _measured(build, question, replace=False)


@router.put("/measurements", dependencies=[OWNER_ONLY, HEAVY])
def measure_again(question: AnyMeasurement, build: Current) -> Measured:
    """The same, in place of the measurement of that name."""
    return _measured(build, question, replace=True)


@router.delete("/measurements", status_code=204, dependencies=[OWNER_ONLY])
def remove_measurement(question: MeasurementName, build: Current) -> None:
    """Forget a measurement and its columns."""
    build.atlas.measurements.remove(question.name)


def _measured(build: Build, asked: Measurement, *, replace: bool) -> Measured:
    columns = build.atlas.measurements.add(asked, replace=replace)
    shown, *_ = asked.resolve(build.atlas.columns)[-1].units(build.atlas.stars)
    return Measured(columns=columns, shown=shown)
