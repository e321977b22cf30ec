"""How a message names an option, so that each user reads the name that they would use.

Errors and notes are written for Python, with the keyword and any value between backticks: `min_snr=`,
`skip_bad=True`, `normalize='median'`. The command and the portal reword them as they show them.
"""

import re
from collections.abc import Mapping

_OPTION = re.compile(r"`([a-z_]+)=([^`]*)`")
_IRREGULAR_FLAGS = {
    "models=": "--model",
    "air=False": "--vacuum",
    "path=": "-o",
    "neighbors=": "--map-neighbors",
}


def as_flags(message: str) -> str:
    """A message as the command shows it: ``--min-snr``, ``--skip-bad``, ``--normalize median``."""
    return _OPTION.sub(_flag, message)


def as_controls(message: str, controls: Mapping[str, str]) -> str:
    """A message as the portal shows it, given its controls' labels by keyword. Other options become flags."""
    return _OPTION.sub(
        lambda found: f"“{controls[found[1]]}”" if found[1] in controls else _flag(found), message
    )


def _flag(option: re.Match[str]) -> str:
    name, value = option[1].replace("_", "-"), option[2].strip("'")
    regular = {"": f"--{name}", "True": f"--{name}", "False": f"--no-{name}"}.get(value, f"--{name} {value}")
    return _IRREGULAR_FLAGS.get(option[0].strip("`"), regular)
