"""Finding files, and refusing bad ones."""

import gzip
import io
import os
import pickle
import tarfile
import zipfile

import h5py
import numpy as np
import pytest
from astropy.io import fits

from oddstar.errors import InputError
from oddstar.formats import limits, sources
from oddstar.formats.reading import ReadOptions, find_sources, read
from tests.formats.files import assert_same_stars, refusal, saved
from tests.formats.gaia_files import mock_stars, star_file, table_file

STARS = mock_stars()
SPECTRUM = "500 1\n501 2\n"


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred():
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.txt"))
    return file.getvalue()


def test_a_folder_gives_each_spectrum_file_once_in_order(tmp_path):
    beside = ["catalog.parquet", "fetch.json", "_MD5SUM.txt", "c.csv.gz.part", ".work/d", "README.md"]
    for name in ["b", "sub/a", "a", "labels.csv", "atlas/manifest.json", *beside]:
        saved(tmp_path, SPECTRUM, name)
    found = find_sources(
        [tmp_path / "sub" / ".." / "b", tmp_path], ignore=[tmp_path / "labels.csv", tmp_path / "atlas"]
    )
    assert [source.path.relative_to(tmp_path).as_posix() for source in found] == ["a", "b", "sub/a"]
    assert pickle.loads(pickle.dumps(found)) == found
    assert len(find_sources(tmp_path / "README.md")) == 1


@pytest.mark.skipif(os.name == "nt", reason="links need privileges on Windows")
def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    saved(tmp_path, SPECTRUM, "elsewhere/a")
    (tmp_path / "here").mkdir()
    (tmp_path / "here" / "link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "back").symlink_to(tmp_path / "here")
    assert [source.file_name for source in find_sources(tmp_path / "here")] == ["a"]


def test_fingerprints_change_with_the_content_even_inside_a_zip(tmp_path):
    before = find_sources(saved(tmp_path, zipped({"a": SPECTRUM, "b": SPECTRUM})))
    path = saved(tmp_path, zipped({"a": SPECTRUM, "b": SPECTRUM + "502 3\n"}))
    after = find_sources(path)
    assert [old.fingerprint == new.fingerprint for old, new in zip(before, after, strict=True)] == [
        True,
        False,
    ]
    assert after[1].name == f"{path}/b"


def test_missing_files_and_empty_folders_are_named(tmp_path):
    assert "No such file" in refusal(tmp_path / "gone.csv") or os.name == "nt"
    assert "holds no spectra" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \n", "empty"),
        (gzip.compress(b""), "empty"),
        (b"<!DOCTYPE html><html>Maintenance</html>", "web page"),
        (b"<?xml version='1.0'?><Error>NoSuchKey</Error>", "no VOTable"),
        (b"<?xml version='1.0'?><!DOCTYPE a [<!ENTITY b 'c'>]><VOTABLE>&b;</VOTABLE>", "entities"),
        (b"\x89PNG\r\n\x1a\n\0\0", "no format that holds spectra"),
        (b"\x89HDF\r\n", "damaged"),
        (b"\x93NUMPY\1\0", "numpy.savez"),
        (SPECTRUM.encode("utf-16"), "UTF-8"),
        (b"Dear colleague,\nthe spectra follow.\n", "holds no spectrum"),
        (b"\x1f\x8b" + bytes(30), "damaged"),
        (b"SIMPLE  = no", "damaged"),
        (b"PAR1 no", "damaged"),
        (zipped({}), "empty zip"),
        (zipped({"README": "x"}), "holds no spectra"),
        (zipped({"inner": zipped({"a": SPECTRUM})}), "Unpack it first"),
        (zipped({"[Content_Types].xml": ""}), "workbook"),
        (tarred(), "tar archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_the_wrong_kind_is_named_with_the_cause(tmp_path, content, cause):
    assert cause in refusal(saved(tmp_path, content))


def test_one_bad_file_stops_the_reading_unless_it_may_be_skipped(tmp_path, capsys):
    for row in range(3):
        saved(tmp_path, star_file(STARS, row, "csv"), f"{row}.csv")
    bad = saved(tmp_path, table_file(STARS, "bulk")[:-9], "1.gz")
    assert refusal(tmp_path).startswith(f"{os.sep}1.gz: it is cut short")
    assert_same_stars(read(tmp_path, skip_bad=True), STARS)
    assert f"Skipped {bad}: it is cut short" in capsys.readouterr().err
    with pytest.raises(InputError, match="None of the files"):
        read(bad, skip_bad=True)


def test_the_thread_count_changes_nothing(tmp_path, monkeypatch):
    stars = mock_stars(12, 961)
    saved(
        tmp_path, zipped({f"{row:02}": star_file(stars, row, ("csv", "fits")[row % 2]) for row in range(12)})
    )
    for threads in ("1", "4"):
        monkeypatch.setenv("ODDSTAR_THREADS", threads)
        assert_same_stars(read(tmp_path), stars)


def test_too_many_bins_are_refused(tmp_path):
    bins = limits.MAX_BINS + 1
    np.savez(tmp_path / "a.npz", source_id=[1], wavelength=np.arange(bins), flux=np.ones((1, bins), np.int8))
    assert "500,000 bins" in refusal(tmp_path / "a.npz")
    assert "500,000 bins" in refusal(saved(tmp_path, "500 1\n" * bins))
    assert "500,000 bins" in refusal(saved(tmp_path, f'source_id,flux\n1,"[{"1," * bins}1]"\n'))


def test_an_endless_line_is_refused(tmp_path):
    assert "longer than 32 MiB" in refusal(
        saved(tmp_path, b"wave,flux\n500," + b"1" * (limits.MAX_LINE_BYTES + 1))
    )


def test_files_that_unpack_too_far_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_ALWAYS_UNPACKED", 10_000)
    monkeypatch.setattr(sources, "_HEAD_BYTES", 1000)
    padded = (SPECTRUM + "\n" * 10**6).encode()
    np.savez_compressed(tmp_path / "a.npz", flux=np.zeros(10**6))
    fits.CompImageHDU(np.zeros(10**6, np.int32)).writeto(tmp_path / "a.fz")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("flux", (1000, 1000), "f4")
    for path in (
        saved(tmp_path, gzip.compress(padded), "a"),
        saved(tmp_path, zipped({"a": padded})),
        tmp_path / "a.npz",
        tmp_path / "a.fz",
        tmp_path / "a.h5",
    ):
        assert "100 times its size" in refusal(path)


def test_a_file_too_large_to_read_in_one_piece_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WHOLE_BYTES", 10_000)
    assert "in one piece" in refusal(saved(tmp_path, star_file(STARS, 0, "binary2")))


@pytest.mark.parametrize(
    "options", [{"wavelength_unit": "furlong"}, {"grid": (870, 846)}, {"grid": (0, np.nan)}]
)
def test_senseless_options_are_refused(options):
    with pytest.raises(InputError):
        ReadOptions(**options)


def test_spectra_that_must_never_be_shifted_do_not_share_an_array_with_others(tmp_path):
    flux = np.ones((1, 2401))
    np.savez(tmp_path / "gaia.npz", source_id=[1], wavelength=np.linspace(846, 870, 2401), flux=flux)
    np.savez(tmp_path / "other.npz", source_id=[2], wavelength=np.linspace(845, 869, 2401), flux=flux)
    with pytest.raises(InputError, match="differ in frame"):
        read(tmp_path)
