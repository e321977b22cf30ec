"""Saving a dataclass of arrays as a folder of ``.npy`` files."""

from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np


@dataclass(frozen=True, eq=False)
class StoredArrays:
    """Base of results whose fields are arrays, numbers or other such results. No pickle is involved."""

    def save(self, folder: Path) -> None:
        """Write each field to ``folder/NAME.npy``, or to a folder of its own."""
        folder.mkdir(parents=True, exist_ok=True)
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, StoredArrays):
                value.save(folder / field.name)
            else:
                np.save(folder / f"{field.name}.npy", value, allow_pickle=False)

    @classmethod
    def load(cls, folder: Path, *, mapped: bool = False) -> Self:
        """Read what `save` wrote. If `mapped`, a page of an array is read only when it is used."""

        def value(name: str, kind: Any) -> Any:
            if hasattr(kind, "load"):
                return kind.load(folder / name, mapped=mapped)
            # Copy-on-write keeps the arrays writable, so that kernels do not compile a second time for them.
            array = np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c" if mapped else None))
            return array if array.ndim else array.item()

        # A field with a default may have been added since.
        saved = [
            one for one in fields(cls) if one.default is MISSING or (folder / f"{one.name}.npy").exists()
        ]
        return cls(**{field.name: value(field.name, field.type) for field in saved})
