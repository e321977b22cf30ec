import os
import tempfile

import polars as pl
import pytest
from pyvo import samp

from oddstar.archives.samp import send_table
from oddstar.errors import InputError
from tests.archives.samp_hub import Hub, hub_environment

TABLE = pl.DataFrame({"source_id": [4296238438875177601, 7], "ra": [1.5, None], "note": ["<é>", "a & b"]})


@pytest.fixture(autouse=True)
def private_files(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for name, value in hub_environment(tmp_path).items():
        monkeypatch.setenv(name, value)


def test_every_program_or_a_named_one_loads_the_table_exactly(tmp_path, capsys):
    stale = tmp_path / "oddstar-samp-old.vot"
    stale.touch()
    os.utime(stale, (0, 0))
    with Hub(tmp_path) as hub:
        with pytest.raises(InputError, match="No program on the SAMP hub"):
            send_table(TABLE, "odd")
        topcat, aladin = hub.start_program("topcat"), hub.start_program("Aladin")
        hub.start_program("broken", refusal="out of memory")
        assert send_table(TABLE, "odd <é>\0", units={"ra": "deg"}, release="DR3") == ["topcat", "Aladin"]
        assert "broken did not load the table: out of memory" in capsys.readouterr().err
        assert send_table(TABLE.head(1), "one", to="ALADIN") == ["Aladin"]
        with pytest.raises(InputError, match="out of memory"):
            send_table(TABLE, "odd", to="broken")
        with pytest.raises(InputError, match=r"ds9 is not on the SAMP hub\. These are: topcat, Aladin"):
            send_table(TABLE, "odd", to="ds9")
    assert [name for name, _ in aladin] == ["odd <é>", "one"]
    [(_, table)] = topcat
    assert {name: table[name].tolist() for name in TABLE.columns} == TABLE.to_dict(as_series=False)
    assert (table["ra"].unit, table["designation"][0]) == ("deg", "Gaia DR3 4296238438875177601")
    assert not stale.exists()


def test_without_a_hub_it_says_what_to_start_and_does_not_probe_the_internet(monkeypatch):
    probes = []
    monkeypatch.setattr(samp.utils, "urlopen", lambda url, timeout: probes.append(url))
    with samp.conf.set_temp("use_internet", True), pytest.raises(InputError, match="Start TOPCAT or Aladin"):
        send_table(TABLE, "odd")
    assert probes == []
