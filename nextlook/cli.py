"""The `nextlook` command."""

import argparse
import gc
import logging
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from nextlook import commands
from records.discovery import modules_of


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    def show_version(wanted: bool) -> None:
        if wanted:
            from importlib.metadata import version

            print(f"nextlook {version('nextlook')}")
            raise typer.Exit

    @app.callback()
    def nextlook(
        home: Annotated[
            Path | None, typer.Option(help="The folder for state and settings: NEXTLOOK_HOME, or else ~/.nextlook.")
        ] = None,
        version: Annotated[bool, typer.Option("--version", callback=show_version, help="Print the version.")] = False,
    ) -> None:
        """Tells a security team what to look at next."""

    for module in modules_of(commands):
        module.register(app)
    return app


def main() -> None:
    gc.set_threshold(20_000)  # imports and batches make thousands of objects, and few cycles to find
    # --home may stand anywhere. As a variable, it also reaches the processes that a command starts.
    parser = argparse.ArgumentParser(prog="nextlook", add_help=False, allow_abbrev=False)
    parser.add_argument("--home")
    options, arguments = parser.parse_known_args()
    if options.home:
        os.environ["NEXTLOOK_HOME"] = options.home
    # NumPy's matrices here are small, and a pool of BLAS threads would only spin on the cores that scoring needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    for package in ("nextlook", "streams", "retrain", "connectors"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        build_app()(arguments, prog_name="nextlook")
    except Exception as error:
        from nextlook.terminal import say
        from records.errors import NextlookError

        if not isinstance(error, NextlookError | OSError):
            raise
        named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
        say(f"nextlook: {named or error}")
        sys.exit(1)
