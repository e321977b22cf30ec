"""What is slow to work out for a build and can be worked out again, kept in ``user/cache``."""

import secrets
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from oddstar.metric.stored import StoredArrays
from oddstar.progress import warn
from oddstar.store.stars import Stars
from oddstar.work.database import UserWork

Stored = TypeVar("Stored", bound=StoredArrays)


class Cache:
    """One version of each name. In a read-only atlas what is new lasts only as long as this object."""

    def __init__(self, stars: Stars, work: UserWork) -> None:
        self._stars, self._work = stars, work
        self._folder = work.folder / "cache"
        self._loaded: dict[str, tuple[Path, Any]] = {}
        self._making = threading.RLock()

    def get(self, name: str, version: str, kind: type[Stored], make: Callable[[], Stored]) -> Stored:
        """What `make` gives, for this version of its inputs and this build."""
        folder = self._folder / f"{name}-{self._stars.build_id}-{version}"
        if (found := self._recall(name, folder, kind)) is None:
            with self._making:
                if (found := self._recall(name, folder, kind)) is None:
                    found = make()
                    self._loaded[name] = folder, found
                    if self._work.writable and self._stars.is_current():
                        self._keep(name, folder, found)
        return found

    def forget(self, name: str) -> None:
        """Delete every version."""
        for folder in self._folder.glob(f"{name}-*"):
            shutil.rmtree(folder, ignore_errors=True)

    def _recall(self, name: str, folder: Path, kind: type[Stored]) -> Stored | None:
        loaded = self._loaded.get(name)
        if not loaded or loaded[0] != folder:
            try:
                self._loaded[name] = loaded = folder, kind.load(folder, mapped=True)
            except (OSError, ValueError, EOFError):  # Not there yet, or damaged.
                return None
        return loaded[1]

    def _keep(self, name: str, folder: Path, found: StoredArrays) -> None:
        self.forget(name)
        draft = folder.with_name(f"{name}-draft{secrets.token_hex(4)}")
        try:
            found.save(draft)
            with suppress(OSError):  # Another process was quicker.
                draft.rename(folder)
        except OSError as error:
            warn(f"Cannot write in {self._folder}, so this work will be done again next time: {error}.")
        shutil.rmtree(draft, ignore_errors=True)
