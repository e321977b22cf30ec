"""The ``oddstar`` command."""

import atexit
import gc
import io
import logging
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from oddstar.cli import (
    analysis,
    archives,
    audit,
    build,
    demo,
    discovery,
    inspect,
    learning,
    measure,
    preview,
    report,
    serve,
    simulate,
    user_work,
)
from oddstar.cli.printing import printable
from oddstar.errors import InputError
from oddstar.option_names import as_flags
from oddstar.progress import logger

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def _with_flags(record: logging.LogRecord) -> bool:
    record.msg = as_flags(record.msg)
    return True


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        level = logger.level
        logger.setLevel(logging.WARNING if ctx.params["quiet"] else level)
        logger.addFilter(_with_flags)
        try:
            return super().invoke(ctx)
        except InputError as error:
            print(f"Error: {printable(as_flags(str(error)))}", file=sys.stderr)
            raise typer.Exit(2) from None
        finally:
            logger.removeFilter(_with_flags)
            logger.setLevel(level)


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    # Plain help starts several times faster than Rich's.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.add_typer(demo.commands)
app.add_typer(simulate.commands)
app.add_typer(preview.commands)
app.add_typer(build.commands)
app.add_typer(serve.commands)
app.add_typer(inspect.commands)
app.add_typer(discovery.commands)
app.add_typer(learning.commands)
app.add_typer(measure.commands)
app.add_typer(analysis.commands)
app.add_typer(audit.commands)
app.add_typer(user_work.commands)
app.add_typer(report.commands)
app.add_typer(archives.commands)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"oddstar {version('oddstar')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
    quiet: Annotated[bool, typer.Option("-q", "--quiet", help="Show notes, but no progress.")] = False,
) -> None:
    """Turn a survey's stellar spectra into an atlas: a map of what is alike and a ranking of what is odd.

    Start with `oddstar demo`.
    """


def main() -> None:
    """Run the command that the process was started with."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # On Windows, a pipe's encoding lacks most characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Looking for garbage among the libraries' objects, as they load and at exit, would take half a second.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    app(prog_name="oddstar")
