"""Keeping a large catalog as it was parsed, so that a rebuild need not parse it again."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from oddstar.progress import Advance
from oddstar.store.stages import Stage, Stages, read_parquet, write_parquet
from oddstar.tables.catalog import Catalog, read_catalog

REVISION = 1
"""Covers the reading of tables too."""

_LARGE_BYTES = 8e6
_TABLE = "table.parquet"


@dataclass(frozen=True)
class CatalogCache:
    """Reads catalogs through an atlas's stages."""

    stages: Stages
    used: dict[str, Stage] = field(default_factory=dict)
    """By role, the stages that the build must keep."""

    def read(self, path: Path, id_column: str | None = None) -> Catalog:
        """`read_catalog`. A file counts as changed when its path, size or modification time does."""
        if not path.is_file() or path.stat().st_size < _LARGE_BYTES or path.suffix == ".parquet":
            return read_catalog(path, id_column)

        def write(folder: Path, advance: Advance) -> dict[str, Any]:
            fields = dict(vars(read_catalog(path, id_column)))
            write_parquet(fields.pop("table"), folder / _TABLE)
            return fields

        file = [str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns]
        made_from = {"revision": REVISION, "file": file, "id_column": id_column}
        stage = self.stages.make("catalog", made_from, write, title=f"Catalog ({path.name})")
        self.used[f"catalog:{len(self.used)}"] = stage
        return Catalog(read_parquet(stage.folder / _TABLE), **stage.facts)
