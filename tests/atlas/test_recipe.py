import shlex

import oddstar
from tests.cli.test_build import run
from tests.pipeline.builds import QUICK, bare, save, save_catalog, survey


def test_the_recipe_makes_every_column_again_in_another_folder(tmp_path):
    spectra = bare(survey(), wavelength=survey(1).wavelength + 0.002)
    first = save(tmp_path / "it's #1.npz", spectra.take(slice(70)))
    catalogs = [save_catalog(tmp_path / "rv.csv", spectra.source_id, rv=range(120)), tmp_path / "mass.csv"]
    catalogs[1].write_text(f"key,mass\n{spectra.source_id[0]},1.5\n")
    settings = {
        "mask": [(854, 854.1), (855, 855.1)],
        "air": False,
        "skip_bad": True,
        "neighbors": 9,
        "seed": 2,
    }
    oddstar.build(first, tmp_path / "atlas", catalog=catalogs, id_column=[None, "key"], **QUICK, **settings)
    more = save(tmp_path / "more.npz", spectra.take(slice(70, None)))
    oddstar.build(more, tmp_path / "atlas", add=True, velocity_column="rv", normalize="median")
    run("map", tmp_path / "atlas", "tight", "--min-dist", 0.05)
    atlas = oddstar.open(tmp_path / "atlas")
    atlas.measure_slope(), atlas.measure_width(854.2, 854.7, continuum=1), atlas.measure_map_quality("tight")

    script = run("recipe", atlas.path, "--into", tmp_path / "again").stdout
    assert script == atlas.recipe(tmp_path / "again") + "\n"
    for words in filter(None, (shlex.split(line, comments=True) for line in script.splitlines())):
        assert run(*words[1:]).exit_code == 0, words
    again = oddstar.open(tmp_path / "again")
    assert again.table().drop("added_in_build").equals(atlas.table().drop("added_in_build"))


def test_the_recipe_says_what_it_cannot_know(small):
    assert "given in memory" in small.recipe() and "oddstar build SPECTRA -o" in small.recipe()
