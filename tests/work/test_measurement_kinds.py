import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import oddstar
from oddstar.cli.app import app
from oddstar.work.measurement_kinds import CALCIUM_SUM, MapQuality, Slope, Width, from_json
from tests.atlas.small_atlas import small_survey

WINDOW = {"low": 854.0, "high": 855.0, "continuum": [[853.5, 854.0], [855.0, 855.5]]}


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ({"name": "tilt", "kind": "slope"}, Slope(name="tilt")),
        (
            {"name": "map_quality_b", "kind": "map_quality", "map": "b"},
            MapQuality(name="map_quality_b", map="b"),
        ),
        (
            {"name": "w", "kind": "width", "windows": [WINDOW | {"continuum": 1.0}]},
            Width(name="w", low=854, high=855, continuum=1),
        ),
        ({"name": "ew_cat", "kind": "width", "windows": list(map(vars, CALCIUM_SUM.windows))}, CALCIUM_SUM),
    ],
)
def test_measurements_that_the_first_version_saved_are_understood(stored, expected):
    assert from_json(json.dumps({"windows": [], "map": None} | stored)) == expected
    assert from_json(expected.to_json()) == expected


def test_asking_again_for_a_width_that_the_first_version_saved_is_no_clash(own):
    own.measure_slope()
    stored = json.dumps({"name": "w", "kind": "width", "windows": [WINDOW], "map": None})
    with closing(sqlite3.connect(own.path / "user" / "work.sqlite")) as database, database:
        database.execute("INSERT INTO measurements VALUES ('w', ?)", (stored,))
    assert own.measure_width(854, 855, "w") == ["w", "w_error"]


def test_each_measurements_command_makes_it_again(own):
    own.measure_slope("tilt")
    own.measure_width(854, 855.25)
    own.measure_width(856, 857, "level", 0.9)
    own.measure_map_quality()
    saved = own.measurements.saved()
    for name, measurement in saved.items():
        own.measurements.remove(name)
        command, *arguments = measurement.command()
        assert CliRunner().invoke(app, [command, str(own.path), *arguments]).exit_code == 0
    assert oddstar.open(own.path).measurements.saved() == saved


def test_score_gives_new_stars_the_measured_columns(own):
    names = [*own.measure_slope(), *own.measure_width(854, 855, "w"), *own.measure_map_quality()]
    own.measure_slope("problem")
    survey = small_survey().take(slice(40))
    expected = own.select_ids(survey.source_id).table(names)
    assert own.score(survey).select(names).equals(expected)
    strangers = own.score(replace(survey, source_id=np.arange(40)))
    np.testing.assert_allclose(strangers.select(names[:3]), expected.select(names[:3]), rtol=1e-6)
    np.testing.assert_allclose(strangers["map_quality"], expected["map_quality"], atol=0.15)
    assert strangers["measured_problem"].equals(strangers["slope"])
    assert own.score(replace(survey, source_id=np.arange(40), flux_error=None))["w_error"].is_null().all()
