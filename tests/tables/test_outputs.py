import os

import polars as pl
import pytest

from oddstar.errors import InputError
from oddstar.tables.outputs import SEAL, output
from oddstar.tables.write import MEDIA_TYPES, export_table, table_bytes

TABLE = pl.DataFrame({"source_id": [1, 2], "teff": [5000.5, 6000.5]})
posix = pytest.mark.skipif(os.name != "posix", reason="needs links and file modes")


@pytest.mark.parametrize("format", MEDIA_TYPES)
@pytest.mark.parametrize("rows", [0, 2])
def test_an_export_or_a_download_is_replaced_until_someone_changes_it(tmp_path, format, rows):
    path = tmp_path / f"stars.{format}"
    path.write_bytes(table_bytes(TABLE.head(rows), format))
    export_table(TABLE.head(rows), path)
    export_table(TABLE, path)
    edited = path.read_bytes().replace(b"teff", b"logg")
    path.write_bytes(edited)
    with pytest.raises(InputError, match="not as oddstar wrote it"):
        export_table(TABLE, path)
    assert path.read_bytes() == edited
    export_table(TABLE, path, force=True)
    assert path.read_bytes() == table_bytes(TABLE, format)


def test_any_other_file_can_be_sealed(tmp_path):
    for content in (b"one", b"two"):
        with output(tmp_path / "figure.png") as file:
            file.write(content + SEAL.encode())
    assert (tmp_path / "figure.png").read_bytes().startswith(b"two")


@posix
def test_an_input_is_kept_under_any_name_and_despite_force(tmp_path):
    export_table(TABLE, given := tmp_path / "given.csv")
    (tmp_path / "soft.csv").symlink_to(given)
    (tmp_path / "hard.csv").hardlink_to(given)
    for name in ("given.csv", "soft.csv", "hard.csv"):
        with pytest.raises(InputError, match="is an input"):
            export_table(TABLE.head(1), tmp_path / name, inputs=[None, tmp_path / "gone", given], force=True)


def test_in_a_folder_of_inputs_only_exports_are_replaced(tmp_path):
    (tmp_path / "star.csv").write_text("850,1")
    for _ in range(2):
        export_table(TABLE, tmp_path / "top.csv", inputs=[tmp_path])
    with pytest.raises(InputError, match="never written over"):
        export_table(TABLE, tmp_path / "star.csv", inputs=[tmp_path], force=True)


@posix
def test_a_link_and_a_private_mode_stay_and_a_write_protected_file_is_kept(tmp_path):
    export_table(TABLE, real := tmp_path / "real.csv")
    real.chmod(0o600)
    (link := tmp_path / "link.csv").symlink_to(real)
    export_table(TABLE.head(1), link)
    assert (link.is_symlink(), len(pl.read_csv(real)), real.stat().st_mode & 0o777) == (True, 1, 0o600)
    real.chmod(0o400)
    with pytest.raises(InputError, match="write-protected"):
        export_table(TABLE, real, force=True)
