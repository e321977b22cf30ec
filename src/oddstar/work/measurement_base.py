"""What every kind of measurement is: a fit on an atlas, and then a function of spectra.

Commands list the kinds in their help, so the modules that define kinds import what is slow only on use.
"""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from oddstar.threads import chunks, map_chunks, map_threads

if TYPE_CHECKING:
    import numpy as np
    import polars as pl
    from numpy.typing import NDArray

    from oddstar.progress import Advance
    from oddstar.store.arrays import Part
    from oddstar.store.stars import Stars
    from oddstar.work.cache import Cache

    Values = Sequence[NDArray[Any]]
    """An (n,) array for each of a measurement's columns. NaN is a missing value."""
    Meter = Callable[[NDArray[np.float32], NDArray[np.float32] | None], Values]
    """From prepared (n, bins) flux and errors. A star's values depend on that star alone."""

_CHUNK = 4096
_FEW_STARS = 400


class Measured(Protocol):
    """What a measurement may use of its atlas."""

    stars: Stars
    cache: Cache

    def get(self, name: str) -> pl.Series: ...

    def version(self, name: str) -> str: ...

    def units(self) -> dict[str, str]: ...


@dataclass(frozen=True, kw_only=True)
class Measurement(ABC):
    """A measurement as the user asked for it. It is saved, so that a rebuilt atlas can be measured again.

    A kind is a subclass whose fields are its parameters, in `measurement_kinds.KINDS`.
    """

    title: ClassVar[str]
    summary: ClassVar[str]
    """One sentence, for the command's help and the portal."""
    button: ClassVar[str | None] = None
    """The portal's words for it, if it needs no parameter. Then ``oddstar measure`` has a flag for it too."""
    from_labels: ClassVar[bool] = False
    """Whether it may tell of the user's labels or groups, and so is hidden with them."""

    kind: str
    name: str

    @abstractmethod
    def __str__(self) -> str:
        """Its definition, for listings and the headers of exports."""

    @abstractmethod
    def units(self, stars: Stars) -> dict[str, str]:
        """The columns that it gives, with their units. The first is the one to look at first."""

    @abstractmethod
    def fit(self, atlas: Measured) -> Meter:
        """The function that measures spectra, be they the atlas's or new ones. Any thread may call it."""

    def command(self) -> list[str]:
        """The ``oddstar`` command that makes it again: the name, then all that follows the atlas."""
        return ["measure", f"--{self.kind.replace('_', '-')}"]

    def resolve(self, atlas: Measured) -> Sequence[Measurement]:
        """What to save when this is asked for, with the defaults filled in. The main one comes last."""
        return [self]

    def check(self, atlas: Measured) -> None:  # noqa: B027
        """Raise `InputError` if the atlas lacks what it needs. This is quick."""

    def prepare(self, atlas: Measured) -> None:  # noqa: B027
        """Do the slow work before `measure` that shows a progress of its own."""

    def inputs(self, atlas: Measured) -> str:
        """Text that changes whenever the values would, beside its parameters and the build's spectra."""
        return ""

    def measure(self, atlas: Measured, advance: Advance) -> Values:
        """The values of all stars. `advance` is told of stars done."""
        return measure_all(self.fit(atlas), atlas.stars, advance)

    def measure_rows(self, atlas: Measured, rows: NDArray[np.int64]) -> NDArray[Any]:
        """The first column for a few stars, from their flux alone. Nothing is saved."""
        import numpy as np

        from oddstar.store.arrays import gather

        meter, flux = self.fit(atlas), [part.flux for part in atlas.stars.parts]
        done = map_chunks(lambda some: meter(gather(flux, rows[some]), None)[0], len(rows), _FEW_STARS)
        return np.concatenate(done)

    def to_json(self) -> str:
        return json.dumps(asdict(self))


def measure_all(meter: Meter, stars: Stars, advance: Advance) -> Values:
    """Send all of an atlas's spectra through a meter, a few thousand at a time, on threads."""
    import numpy as np

    def measure(task: tuple[Part, slice]) -> Values:
        part, rows = task
        return meter(part.flux[rows], None if part.flux_error is None else part.flux_error[rows])

    done, tasks = [], [(part, rows) for part in stars.parts for rows in chunks(len(part.flux), _CHUNK)]
    for values in map_threads(measure, tasks):
        done.append(values)
        advance(len(values[0]))
    return [np.concatenate(column) for column in zip(*done, strict=True)]
