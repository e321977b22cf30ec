"""The command that adds measurements. It has a flag for each kind that needs no parameter."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

from oddstar.cli import options
from oddstar.cli.analysis import MapName
from oddstar.cli.opening import open_atlas
from oddstar.cli.printing import print_table
from oddstar.errors import InputError
from oddstar.work.measurement_kinds import KINDS, Width

commands = typer.Typer()


def _with_kind_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Put the flags in the place of the command's ``**flags``."""
    flags = []
    for name, kind in KINDS.items():
        if kind.button:
            flag: Any = Annotated[bool, typer.Option(f"--{name.replace('_', '-')}", help=kind.summary)]
            flags.append(Parameter(name, Parameter.KEYWORD_ONLY, default=False, annotation=flag))
    *named, _ = signature(command).parameters.values()
    command.__signature__ = Signature([*named, *flags])  # type: ignore[attr-defined]
    return command


@commands.command()
@_with_kind_flags
def measure(
    atlas: options.AtlasPath,
    width: Annotated[tuple[float, float] | None, typer.Option(metavar="LO HI", help=Width.summary)] = None,
    bands: Annotated[
        tuple[float, float, float, float] | None,
        typer.Option(metavar="A B C D", help="Its continuum bands. By default they touch the window."),
    ] = None,
    level: Annotated[float | None, typer.Option(metavar="FLUX", help="A fixed continuum instead.")] = None,
    name: Annotated[
        str | None, typer.Option(help="What to call that width's column, or the slope's.")
    ] = None,
    map_name: MapName = None,
    remove: Annotated[str | None, typer.Option(metavar="NAME", help="Forget a measurement.")] = None,
    **flags: bool,
) -> None:
    """Add measurements to an atlas as columns, and list those that it has."""
    if not width and (bands or level is not None):
        raise InputError("--bands and --level go with --width LO HI.")
    if bands and level is not None:
        raise InputError("The continuum comes from --bands or from --level. Give only one.")
    if name and not (width or flags["slope"]):
        raise InputError("--name goes with --width LO HI or --slope.")
    if map_name and not flags["map_quality"]:
        raise InputError("--map goes with --map-quality.")
    slope = {"name": name} if name and not width else {}
    given: dict[str, Any] = {"map_quality": {"map": map_name}, "slope": slope}
    asked = [KINDS[kind](**given.get(kind, {})) for kind, wanted in flags.items() if wanted]
    opened = open_atlas(atlas, write=bool(asked or width or remove))
    if remove:
        opened.measurements.remove(remove)
    if width:
        opened.measure_width(*width, name, (bands[:2], bands[2:]) if bands else level)
    for measurement in asked:
        opened.measurements.add(measurement)
    print_table(opened.measurements.table())
