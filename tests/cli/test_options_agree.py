"""The command and Python take the same options."""

import inspect
from dataclasses import fields

import pytest

import oddstar
from oddstar.cli import build as commands
from oddstar.formats.options import ReadOptions
from oddstar.metric.settings import ForestSettings, MapSettings
from oddstar.pipeline.settings import BuildSettings


def defaults(function):
    parameters = inspect.signature(function).parameters.values()
    return {one.name: one.default for one in parameters if one.name not in ("self", "atlas", "inputs")}


def names(*classes):
    return {field.name for settings in classes for field in fields(settings)}


@pytest.mark.parametrize(
    ("command", "function"), [(commands.build, oddstar.build), (commands.score, oddstar.Atlas.score)]
)
def test_the_command_and_python_take_the_same_options_with_all_those_of_read(command, function):
    assert defaults(command) == defaults(function)
    assert names(ReadOptions) <= defaults(function).keys() & defaults(oddstar.read).keys()


def test_every_setting_is_a_keyword_of_build():
    settings = names(BuildSettings, ForestSettings, MapSettings) - {"read", "forest", "map"}
    assert settings <= defaults(oddstar.build).keys()
