"""Measurements as columns. Recipes are the user's work; values are a cache tied to one build."""

import hashlib
import re
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

import polars as pl

from oddstar.errors import InputError
from oddstar.progress import say, track
from oddstar.store.stars import Stars
from oddstar.tables.atomic import replacing, write_parquet
from oddstar.work.database import UserWork
from oddstar.work.measurement_kinds import Recipe

MAX_MEASUREMENTS = 100


class Measurements:
    """An atlas's measurements. After a rebuild each is made again the first time that it is used.

    In a read-only atlas new ones last only as long as this object.
    """

    def __init__(self, stars: Stars, work: UserWork, taken: Callable[[], Collection[str]]) -> None:
        self._stars = stars
        self._work = work
        self._taken = taken
        self._unsaved: dict[str, Recipe] = {}
        self._loaded: dict[str, tuple[Path, pl.DataFrame]] = {}
        self._measuring = threading.Lock()

    def add(self, *recipes: Recipe) -> list[str]:
        """Measure all stars, unless that has been done, and give the names of the columns."""
        for recipe in recipes:
            self._check_name(recipe)
            recipe.check(self._stars)
        for recipe in recipes:
            self._values(recipe)
            self._save(recipe)
        return [name for recipe in recipes for name in recipe.units(self._stars)]

    def remove(self, name: str) -> None:
        """Forget a measurement and its error."""
        if name not in self.recipes():
            raise InputError(
                f"There is no measurement {name!r}. Measured: {', '.join(self.recipes()) or 'none'}."
            )
        if self._unsaved.pop(name, None) is None:
            with self._work.write() as database:
                database.execute("DELETE FROM measurements WHERE name = ?", (name,))
            self._delete_files(name)
        self._loaded.pop(name, None)

    def recipes(self) -> dict[str, Recipe]:
        """All that have been asked for, by name."""
        saved = self._work.read("SELECT name, definition FROM measurements ORDER BY rowid")
        return {name: Recipe.from_json(text) for name, text in saved} | self._unsaved

    def table(self) -> pl.DataFrame:
        """``name``, ``unit`` and ``definition`` of each measurement."""
        rows = [(r.name, r.units(self._stars)[r.name], str(r)) for r in self.recipes().values()]
        return pl.DataFrame(rows, dict.fromkeys(["name", "unit", "definition"], pl.String), orient="row")

    def by_column(self) -> dict[str, Recipe]:
        """The recipe behind each measured column. A catalog column of the same name comes first."""
        taken = self._taken()
        recipes = (r for r in self.recipes().values() if not any(n in taken for n in r.units(self._stars)))
        return {name: recipe for recipe in recipes for name in recipe.units(self._stars)}

    def possible(self, recipe: Recipe) -> bool:
        """False if a rebuild has taken away the wavelengths or the map that a recipe needs."""
        try:
            if not self._file(recipe).exists():
                recipe.check(self._stars)
        except InputError:
            return False
        return True

    def column(self, recipe: Recipe, name: str) -> pl.Series:
        """One of a recipe's columns, for the present build."""
        return self._values(recipe)[name]

    def version(self, recipe: Recipe) -> str:
        """Text that changes whenever a recipe's values do."""
        return hashlib.sha256(recipe.inputs(self._stars).encode()).hexdigest()[:16]

    @property
    def unsaved_version(self) -> str:
        """Text that changes with the measurements that are only in memory."""
        return "".join(map(self.version, list(self._unsaved.values())))

    def _check_name(self, recipe: Recipe) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", recipe.name):
            raise InputError(
                "A measurement's name is up to 60 lower-case letters, digits and underscores, "
                f"starting with a letter, not {recipe.name[:70]!r}."
            )
        known, taken = self.by_column(), self._taken()
        for name in recipe.units(self._stars):
            if name in taken:
                raise InputError(f"The atlas already has a column {name}. Give the measurement another name.")
            if known.get(name, recipe) != recipe:
                raise _in_use(known[name])
        if recipe.name not in known and len(self.recipes()) >= MAX_MEASUREMENTS:
            raise InputError(f"An atlas holds up to {MAX_MEASUREMENTS} measurements. Remove one first.")

    def _save(self, recipe: Recipe) -> None:
        if not self._work.writable:
            self._unsaved[recipe.name] = recipe
            return
        with self._work.write() as database:
            database.execute(
                "INSERT OR IGNORE INTO measurements VALUES (?, ?)", (recipe.name, recipe.to_json())
            )
            (saved,) = database.execute("SELECT definition FROM measurements WHERE name = ?", (recipe.name,))
        if Recipe.from_json(saved[0]) != recipe:  # Another writer took the name while we measured.
            raise _in_use(Recipe.from_json(saved[0]))

    def _values(self, recipe: Recipe) -> pl.DataFrame:
        file = self._file(recipe)
        if (values := self._recall(recipe, file)) is None:
            with self._measuring:
                if (values := self._recall(recipe, file)) is None:
                    values = self._measure(recipe, file)
                    self._loaded[recipe.name] = file, values
        return values

    def _recall(self, recipe: Recipe, file: Path) -> pl.DataFrame | None:
        loaded = self._loaded.get(recipe.name)
        if loaded and loaded[0] == file:
            return loaded[1]
        try:
            values = pl.read_parquet(file, glob=False).rechunk()
        except (OSError, pl.exceptions.PolarsError):  # Not there yet, or damaged: it can be made again.
            return None
        self._loaded[recipe.name] = file, values
        return values

    def _measure(self, recipe: Recipe, file: Path) -> pl.DataFrame:
        recipe.check(self._stars)
        with track(f"Measuring {recipe.name}", len(self._stars)) as advance:
            columns = dict(zip(recipe.units(self._stars), recipe.measure(self._stars, advance), strict=True))
        values = pl.DataFrame(columns, nan_to_null=True)
        if self._work.writable and self._stars.is_current():
            self._keep(recipe, values, file)
        return values

    def _keep(self, recipe: Recipe, values: pl.DataFrame, file: Path) -> None:
        self._delete_files(recipe.name)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with replacing(file) as draft:
                write_parquet(values, draft, compression="uncompressed")
        except (OSError, InputError, pl.exceptions.PolarsError) as error:
            say(f"{recipe.name} could not be kept, so it will be measured again next time. {error}")

    def _file(self, recipe: Recipe) -> Path:
        return self._work.folder / "measurements" / f"{recipe.name}-{self.version(recipe)}.parquet"

    def _delete_files(self, name: str) -> None:
        for file in (self._work.folder / "measurements").glob(f"{name}-*.parquet"):
            with suppress(OSError):  # On Windows a reader may hold it; its name keeps it from being misused.
                file.unlink()


def _in_use(recipe: Recipe) -> InputError:
    return InputError(
        f"{recipe.name} is already the {recipe}. Choose another name, or remove that one first."
    )
