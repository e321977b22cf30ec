import pytest
from typer.testing import CliRunner

from oddstar.cli.app import app
from oddstar.errors import InputError
from oddstar.work.labels import Label


def test_classes_and_thumbs_come_from_any_column_and_unknown_stars_are_counted(own, tmp_path):
    a, b, c = own.stars.source_id[:3]
    file = tmp_path / "known.csv"
    file.write_text(f"Source,Type\n{a}, Be star \n{b},Interesting\n{c},\n77,Be star\n")
    own.labels.set(a, note="mine")
    words = ["labels", str(own.path), "--import", str(file), "--column", "Type", "--id-column", "Source"]
    said = CliRunner().invoke(app, words).stderr
    assert "1 of the 3" in said and "of 2 stars" in said
    assert list(map(own.labels.get, (a, b, c))) == [
        Label("", "Be star", "mine"),
        Label("interesting"),
        Label(),
    ]


@pytest.mark.parametrize("suffix", ["csv", "fits", "ecsv"])
def test_exported_labels_come_back_whole(own, tmp_path, suffix):
    a, b = own.stars.source_id[:2]
    said = [own.labels.set(a, thumb="interesting", star_class="007", note="=1, é"), own.labels.set(b, "08")]
    own.labels.export(tmp_path / f"labels.{suffix}")
    for star in (a, b):
        own.labels.set(star, "", "")
    assert own.labels.import_table(tmp_path / f"labels.{suffix}") == 2
    assert [own.labels.get(a), own.labels.get(b)] == said


def test_an_import_overwrites_nothing_unasked(own, tmp_path):
    a, b = own.stars.source_id[:2]
    file = tmp_path / "known.csv"
    file.write_text(f"source_id,class\n{a},giant\n{b},giant\n")
    own.labels.set(b, "dwarf")
    with pytest.raises(InputError, match="replace=True"):
        own.labels.import_table(file)
    with pytest.raises(InputError, match="It has: class"):
        own.labels.import_table(file, "type")
    assert own.labels.table()["label"].to_list() == ["dwarf"]
    assert own.labels.import_table(file, replace=True) == 2
