"""Feed damaged files to the readers, and report any error that is not a clear refusal.

Run as ``python -m scripts.fuzz_readers {catalogs,spectra} [--seconds 60] [--seed 0] [--parquet]``.
It is not part of the tests. To check the kernels' bounds too, set ``NUMBA_BOUNDSCHECK=1`` and point
``NUMBA_CACHE_DIR`` to an empty folder.
"""

import argparse
import contextlib
import io
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import polars as pl
from astropy.io import fits

from oddstar.errors import InputError
from oddstar.formats.reading import ReadOptions, find_sources, read_source
from oddstar.formats.sources import ZIP_MARK
from oddstar.tables.catalog import read_catalog
from oddstar.tables.id_lists import read_ids
from oddstar.tables.write import MEDIA_TYPES, table_bytes
from tests.formats.gaia_files import STAR_FORMS, TABLE_FORMS, mock_stars, star_file, table_file

TOKENS = [
    *"\"',;\t| \n\r#.-*={[]()<>\0é²0ALXP",
    *("source_id", "id", "flux", "wavelength", "loglam", "mask", "ivar", "ra", "char", "long", "boolean"),
    *("null", "inf", "1e999", "9" * 30, "Gaia DR3 ", "^a$", ",,", "<TD/>", "<!--"),
]
LONGEST_MESSAGE = 600


def catalog_samples() -> list[bytes]:
    table = pl.DataFrame(
        {"source_id": [4296238438875177601, 7], "x": [1.5, None], "ok": [True, False], "note": ["é\n", "=a"]}
    )
    return [
        *(table_bytes(table, form, units={"x": "K"}, meta={"selection": "x > 1"}) for form in MEDIA_TYPES),
        b"Title\n\nid;teff;feh\n1;5.866,5;-0,25\n2;;0,125\n",
        b'# name ra dec\n"HD 1" 1.5 2\nHD2 3 4\n',
        b"4296238438875177601\nGaia DR3 3453437075044849408\n",
        b'{"metadata": [{"name": "source_id"}, {"name": "x", "unit": "K"}], "data": [[1, 2.5], [2, null]]}',
    ]


def spectrum_samples() -> list[bytes]:
    stars = mock_stars(2, 12)
    arrays = {name: getattr(stars, name) for name in ("source_id", "wavelength", "flux")}
    arrays |= {"flux_error": np.asfortranarray(stars.flux_error), "kind": ["a", "b"], "simulated": True}
    bare = b"# wave flux err\n# angstrom\n5000 1 .1\n5001 2 .1\n5002 3e0 .2\n"
    titled = b'title\nwave (nm);flux;ivar;mask\n500,1;1;4;0\n501,1;"2,5";4;1\n502;3;0;0\n'
    return [
        *(star_file(stars, 0, form) for form in STAR_FORMS),
        *(table_file(stars, form) for form in TABLE_FORMS),
        written(lambda file: np.savez(file, **arrays)),
        written(fits.PrimaryHDU(np.ones(9), fits.Header({"CRVAL1": 5000, "CDELT1": 1})).writeto),
        b"#K TELESCOP kpcdf\n#K COVERAGE 5000-5002\n#K GAPS 5000-5000.5\n#K TEFF 5000.\n5000 1\n5001 2\n",
        bare,
        titled,
        zipped({"a": bare, "b": titled}),
    ]


def written(write: Callable[[io.BytesIO], object]) -> bytes:
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def zipped(members: Mapping[str, bytes]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def damaged(data: bytes, rng: random.Random) -> bytes:
    if data.startswith(ZIP_MARK) and rng.random() < 0.7:  # Or the zip's checksum would stop nearly all.
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        victim = rng.choice(list(members))
        return zipped(members | {victim: damaged(members[victim], rng)})
    # A binary file whose bytes have moved is refused at once, and so tries little.
    in_place = (b"\0" in data or data.startswith(b"SIMPLE")) and rng.random() < 0.9
    for _ in range(rng.choice([1, 1, 2, 4])):
        start, word_end = rng.choice([m.span() for m in re.finditer(rb"\w{1,20}|[^ \0]", data)] or [(0, 0)])
        start, other = rng.choice([start, rng.randint(start, word_end)]), rng.randint(0, len(data))
        digit, token = str(rng.randrange(10)).encode(), rng.choice(TOKENS).encode()
        new = rng.choice([b"", digit, token, token, rng.randbytes(1), data[other : other + 12]])
        end = (
            start + len(new) if in_place else rng.choice([start, start + 1, word_end, start + 20, len(data)])
        )
        data = data[:start] + new + data[end:]
    return data


def try_catalog(path: Path) -> None:
    with contextlib.suppress(InputError):
        read_ids(path)
    read_catalog(path)


def try_spectra(path: Path) -> None:
    try:
        batches = [
            b for source in find_sources(path) for b in read_source(source, ReadOptions(grid=(846, 870)))
        ]
    except InputError as error:
        assert len(str(error)) <= LONGEST_MESSAGE and not re.search("[\r\n]", str(error)), str(error)
        raise
    for spectra in batches:
        assert (np.diff(spectra.wavelength) > 0).all() and spectra.flux.dtype == np.float32
        assert spectra.source_id.dtype.kind in "iU"
        assert all(values.shape == (len(spectra),) for values in spectra.columns.values())


READERS = {"catalogs": (catalog_samples, try_catalog), "spectra": (spectrum_samples, try_spectra)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reader", choices=READERS)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--parquet", action="store_true", help="damage Parquet, on which Polars may abort")
    options = parser.parse_args()
    samples, attempt = READERS[options.reader]
    clean = [data for data in samples() if data.startswith(b"PAR1") == options.parquet]
    path = Path(tempfile.mkdtemp(prefix="oddstar-fuzz-")) / "input"
    print(f"The current input is {path}", flush=True)
    warnings.simplefilter("error", RuntimeWarning)
    rng, outcomes, faults = random.Random(options.seed), Counter(), set()
    end = time.monotonic() + options.seconds
    while time.monotonic() < end:
        path.write_bytes(damaged(rng.choice(clean), rng))
        try:
            with contextlib.redirect_stderr(io.StringIO()):
                attempt(path)
            outcomes["read"] += 1
        except InputError:
            outcomes["refused"] += 1
        except (Exception, pl.exceptions.PanicException) as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = [frame for frame in frames if re.search("oddstar|fuzz", frame.filename)][-1]
            if (place := f"{last.name}:{last.lineno}") not in faults:
                faults.add(place)
                print(f"{place}: {error!r:.200} on {path.read_bytes()!r:.300}", flush=True)
    print(f"{outcomes['read']:,} read, {outcomes['refused']:,} refused, {len(faults)} kinds of fault")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
