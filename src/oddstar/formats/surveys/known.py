"""The table of surveys. To add one, write a module like its neighbors and give it a line here."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from oddstar.formats.assembly import Found
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import Rows
from oddstar.formats.sources import Source
from oddstar.formats.surveys import (
    apogee,
    desi,
    gaia,
    galah,
    indo_us,
    instruments,
    iue,
    lamost,
    mwm,
    sdss,
    stelib,
)


@dataclass(frozen=True)
class SurveyFormat:
    """How to tell and read a survey's files. Both functions take Astropy's `HDUList`, or else `Rows`."""

    matches: Callable[[Any], bool]
    read: Callable[[Any, Source, ReadOptions], Iterable[Found]]
    of_rows: bool = False
    """Whether they take `Rows`, so that the survey is told in any kind of file."""
    arm_in_name: re.Pattern[str] | None = None
    """If each arm has a file of its own, the part of a file's name that says which."""


SURVEYS = (
    SurveyFormat(lamost.matches, lamost.read),
    SurveyFormat(sdss.matches, sdss.read),
    SurveyFormat(apogee.matches, apogee.read),
    SurveyFormat(mwm.matches, mwm.read),
    SurveyFormat(desi.matches, desi.read),
    SurveyFormat(galah.matches, galah.read, arm_in_name=galah.ARM_IN_NAME),
    SurveyFormat(indo_us.matches, indo_us.read, of_rows=True),
    SurveyFormat(stelib.matches, stelib.read, of_rows=True),
    SurveyFormat(iue.matches, iue.read, of_rows=True),
    SurveyFormat(instruments.matches, instruments.read, of_rows=True),
    SurveyFormat(gaia.matches, gaia.read, of_rows=True),
)


def survey_of(file: Any) -> SurveyFormat | None:
    """The first survey that knows an `HDUList` or `Rows` for its own."""
    return next((s for s in SURVEYS if s.of_rows == isinstance(file, Rows) and s.matches(file)), None)


def star_of_file(name: str) -> str:
    """A file's name, without what tells it from the other files of its star."""
    for survey in SURVEYS:
        name = survey.arm_in_name.sub("*", name) if survey.arm_in_name else name
    return name
