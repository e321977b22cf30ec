"""Docstrings as Markdown, for the API reference.

They are in NumPy's style, but leave types to the signature: ``name : meaning``. A parser of that style would
show the meaning as a type.
"""

import re
from typing import Any

import griffe

_HEADING = re.compile(r"^(\w+)\n-{3,}\n", re.MULTILINE)
_ENTRY = re.compile(r"^(\w+(?:, \w+)*)(?: : |\n {4})", re.MULTILINE)


def as_markdown(docstring: str) -> str:
    """Each section's heading becomes bold, and its entries a list."""
    summary, *sections = _HEADING.split(docstring)
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        entries = _ENTRY.sub(r"- `\1`: ", body)
        summary += f"**{heading}**\n\n{entries}"
    return summary


class Markdown(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = as_markdown(obj.docstring.value)
