"""A build's nested settings from the flat keywords of `oddstar.build`."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

from oddstar.errors import InputError
from oddstar.pipeline.settings import BuildSettings


def settings_from(keywords: Mapping[str, Any]) -> BuildSettings:
    """Give each keyword to the settings that have a field of that name."""
    outer = _names(BuildSettings)
    settings = BuildSettings(**{name: value for name, value in keywords.items() if name in outer})
    sections = {name: value for name in outer if is_dataclass(value := getattr(settings, name))}
    known = [*outer, *(name for section in sections.values() for name in _names(section))]
    if unknown := [name for name in keywords if name not in known]:
        raise InputError(f"A build has no setting {unknown[0]!r}. It has: {', '.join(known)}.")
    return replace(settings, **{name: _updated(section, keywords) for name, section in sections.items()})


def _updated(section: Any, keywords: Mapping[str, Any]) -> Any:
    return replace(section, **{name: keywords[name] for name in _names(section) if name in keywords})


def _names(settings: Any) -> list[str]:
    return [field.name for field in fields(settings)]
