"""Runs the `brain` command, and turns every expected failure into one line and an exit status."""

import os
import sys

from commonbrain.cli import output, parsing
from commonbrain.cli.answers import Failure, failure_from
from commonbrain.cli.session import Session, at_terminal
from commonbrain.core.rules.refusal import Refusal


def run(words: list[str]) -> int:
    """Runs one command line, and gives its exit status."""
    try:
        invocation = parsing.parse(words)
    except parsing.UsageMistake as mistake:
        output.warn(str(mistake))
        return 2
    if invocation is None:
        return 0
    if invocation.command is None:
        return _open_console(invocation)
    session = Session(invocation.as_json, invocation.project)
    try:
        return invocation.command.run(session, **invocation.arguments) or 0
    except Failure as failure:
        return _fail(session, failure)
    except Refusal as refusal:  # From a rule that the command runs on this machine.
        return _fail(session, failure_from(refusal.result))
    finally:
        session.close()


def _fail(session: Session, failure: Failure) -> int:
    if session.as_json:
        output.as_json(failure.answer)
    output.warn(str(failure))
    return 1


def _open_console(invocation: parsing.Invocation) -> int:
    """Opens the console, or prints the help if nobody is at a terminal."""
    if invocation.as_json or not at_terminal() or not sys.stdout.isatty():
        return run(["--help"])
    from commonbrain.cli.console import loop

    return loop.run(invocation.project)


def main() -> int:
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
        return status
    except (KeyboardInterrupt, EOFError):
        return 130
    except BrokenPipeError:
        # As with `| head`. Python would otherwise complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        if error.filename:
            output.warn(f"{error.filename}: {error.strerror}")
        else:
            output.warn(str(error))
        return 1
