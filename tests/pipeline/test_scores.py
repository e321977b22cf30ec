"""One line in the table of scores is all that a new score needs."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from oddstar.metric.stored import StoredArrays
from oddstar.pipeline import manifest_facts, prepared_scoring, run, scoring
from oddstar.pipeline.scores import Score
from oddstar.spectra.spectra import Origin
from tests.pipeline.builds import build, redone, survey


@dataclass(frozen=True, eq=False)
class Level(StoredArrays):
    mean: float


def fit(sample, seed, advance):
    return Level(float(np.nanmean(sample.flux)))


def evaluate(model, stars):
    excess = np.nanmean(stars.flux, axis=1) - model.mean
    return {
        "excess": excess,
        "word": [("high" if x > 0 else None) for x in excess],
        "v": stars.applied_velocity,
    }


EXCESS = Score(
    "excess", 1, lambda bins: 40, fit, Level, evaluate, ("excess", "word", "v"), ("excess",), {"v": "km/s"}
)


@pytest.fixture
def use(monkeypatch):
    return lambda *scores: [
        monkeypatch.setattr(module, "SCORES", scores) for module in (run, manifest_facts, prepared_scoring)
    ]


def test_a_new_score_gives_build_and_score_the_same_numbers_text_and_ranks(use, tmp_path, monkeypatch):
    use(EXCESS)
    monkeypatch.setattr(run, "PART_STARS", 25)
    velocity = np.r_[np.nan, np.linspace(-30, 30, 59)]
    spectra = replace(survey(60), velocity=velocity, origin=Origin(observed_frame=True))
    stars, names = build(spectra, tmp_path), ["excess", "word", "v", "excess_rank"]
    assert stars.table(names=names).equals(scoring.score(stars, spectra).select(names))
    assert (stars.scores, stars.units["v"], set(stars.column("word"))) == (
        ["weirdness", "excess"],
        "km/s",
        {"high", None},
    )
    assert (
        stars.column("v").to_list()
        == stars.spectra(range(60)).applied_velocity.tolist()
        == [0, *velocity[1:]]
    )


def test_a_model_of_another_revision_is_fitted_anew_until_a_rebuild_redoes_only_it(use, tmp_path, capsys):
    use(EXCESS)
    stars = build(survey(60), tmp_path)
    use(replace(EXCESS, revision=2), replace(EXCESS, name="absent", columns=("word",), ranked=()))
    scores = scoring.score(stars, replace(stars.spectra([0, 1]), source_id=np.arange(2)))
    assert scores["excess"].to_list() == pytest.approx(stars.column("excess")[:2].to_list())
    assert "word" not in scores.columns
    assert "A rebuild gives excess, word, v" in capsys.readouterr().err
    use(replace(EXCESS, revision=2))
    assert redone(build(survey(60), tmp_path)) == {"excess_model", "excess"}
