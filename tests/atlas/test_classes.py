from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import oddstar
from oddstar.cli.app import app
from oddstar.errors import InputError
from tests.atlas.marked_atlas import EACH, LINE, build_marked, marked_survey


def few(atlas, cut="mark = 'emission'", count=6):
    return atlas.select_ids(atlas.select(cut).source_id[:count])


def test_a_few_examples_give_the_class_and_the_wavelengths_that_decide(own_marked):
    found = own_marked.classify("Line star", few(own_marked))
    truth, probability = (
        own_marked.select("mark = 'emission'").mask,
        own_marked.column("p_line_star").to_numpy(),
    )
    assert truth[np.argsort(-probability)[:EACH]].all()
    assert probability.sum() == pytest.approx(EACH, rel=0.5)
    assert found.members == (probability > 0.5).sum() <= 1.5 * EACH
    assert (found.recall.total, found.precision) == (6, None)
    assert found.least_precision.count == found.recall.count >= 4
    best = found.wavelengths.sort("share").row(-1, named=True)
    assert best["low"] - LINE[1] < LINE[0] < best["high"] + LINE[1]
    assert best["difference"] > 0


def test_random_examples_do_not_pass_for_a_class(own_marked):
    drawn = np.random.default_rng(0).choice(own_marked.stars.source_id, 80, replace=False)
    found = own_marked.classify("noise", own_marked.select_ids(drawn[:20]), own_marked.select_ids(drawn[20:]))
    assert found.shared == "nothing"
    assert found.recall.share < 0.3


def test_reviewing_the_doubtful_stars_sharpens_the_class_only_when_it_is_learned_again(own_marked):
    atlas, truth = own_marked, own_marked.select("mark = 'emission'").mask
    found = atlas.classify("line", few(atlas, count=3))
    before = atlas.column("p_line")
    for star in found.doubtful:
        atlas.labels.set(star, "Line" if truth[atlas.row_of(star)] else "plain")
    assert atlas.column("p_line").equals(before)
    again = atlas.classify("line")
    assert again.precision.share > 0.9
    assert not set(again.doubtful) & set(found.doubtful)
    errors = [((one.to_numpy() - truth) ** 2).sum() for one in (before, atlas.column("p_line"))]
    assert errors[1] < 0.7 * errors[0]

    (saved,), reviewed = atlas.measurements.saved().values(), atlas.column("p_line")
    for star in found.doubtful:
        atlas.labels.set(star, "")
    command, *arguments = saved.command()
    assert CliRunner().invoke(app, [command, str(atlas.path), *arguments]).exit_code == 0
    np.testing.assert_allclose(atlas.column("p_line"), reviewed, atol=0.01)


def test_new_stars_and_a_rebuilt_atlas_get_the_class(own_marked):
    own_marked.classify("line", "mark = 'emission'")
    new = marked_survey(120, seed=9, each=10)
    scored = oddstar.open(own_marked.path).score(new)
    assert ((scored["p_line"] > 0.5).to_numpy() == (new.columns["mark"] == "emission")).mean() > 0.97
    survey = marked_survey()
    others = replace(survey, flux=survey.flux[:, ::-1].copy(), flux_error=None)
    with pytest.raises(InputError, match="put other spectra under"):
        build_marked(own_marked.path, others)
    rebuilt = build_marked(own_marked.path, others, replace=True)
    assert rebuilt.select("p_line > 0.5").table()["mark"].value_counts().rows() == [
        ("emission", pytest.approx(EACH, abs=2))
    ]
    assert not rebuilt.column("p_line").equals(own_marked.column("p_line"))


def test_its_command_makes_it_again_and_a_damaged_cache_does_no_harm(own_marked):
    own_marked.classify("line", "mark = 'emission'", "mark = 'trough'")
    (saved,), values = own_marked.measurements.saved().values(), own_marked.column("p_line")
    own_marked.measurements.remove("p_line")
    for file in (own_marked.path / "user" / "cache").glob("_embedded*/peak.npy"):
        file.write_bytes(file.read_bytes()[:200])
    command, *arguments = saved.command()
    result = CliRunner().invoke(app, [command, str(own_marked.path), *arguments])
    assert "Cross-validated precision" in result.stdout
    assert oddstar.open(own_marked.path).column("p_line").equals(values)


def test_a_class_is_hidden_with_the_labels_that_it_came_from(own_marked):
    own_marked.classify("secret", few(own_marked))
    public = type(own_marked)(own_marked.path, hide_work=True)
    assert "p_secret" not in public.column_names
    assert public.measurements.table().is_empty()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("x",), "at least 3 examples"),
        (("x", "mark = 'none'"), "smaller class"),
        (("x", "mark = 'trough'", "mark != 'none'"), "both examples and counterexamples"),
        (("?", "mark = 'trough'"), "needs a name"),
        (("x", [1, 2, 3]), "select_ids"),
    ],
)
def test_what_cannot_be_learned_is_refused_and_leaves_nothing(own_marked, arguments, message):
    with pytest.raises(InputError, match=message):
        own_marked.classify(*arguments)
    assert not own_marked.measurements.saved()
