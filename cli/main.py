"""The `brain` command."""

import argparse
import os
import sys
from typing import Any, NoReturn

import cli.commands  # noqa: F401
from cli import output
from cli.command import COMMANDS, GROUPS, Failure
from cli.session import Session, at_terminal


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {output.safe(message)}. See `{self.prog} --help`.\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"commonbrain {version('commonbrain')}")
        parser.exit()


def parser() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    shared.add_argument("--json", action="store_true", help="print the result as JSON")
    shared.add_argument("--project", metavar="ID", help="the project, if there are several")
    options: dict[str, Any] = {"parents": [shared], "allow_abbrev": False}
    top = _Parser(
        prog="brain",
        description="A shared memory for a company's AI agents and people. With no command, it opens a console.",
        **options,
    )
    top.add_argument("--version", action=_Version, nargs=0, help="print the version")
    groups: dict[tuple[str, ...], Any] = {(): top.add_subparsers(title="commands", metavar="COMMAND")}
    for each in sorted(COMMANDS, key=lambda each: each.words[0]):
        *above, word = each.words
        if tuple(above) not in groups:
            group = groups[()].add_parser(above[0], help=GROUPS[above[0]], description=GROUPS[above[0]], **options)
            groups[tuple(above)] = group.add_subparsers(title="commands", metavar="COMMAND", required=True)
        leaf = groups[tuple(above)].add_parser(
            word, help=each.help.partition(". ")[0].rstrip("."), description=each.help, **options
        )
        for names, settings in each.arguments:
            leaf.add_argument(*names, **settings)
        leaf.set_defaults(run=each.run)
    return top


def run(words: list[str]) -> int:
    top = parser()
    arguments = top.parse_args(words)
    if "run" not in arguments:
        if at_terminal() and sys.stdout.isatty() and "json" not in arguments:
            from cli.console import loop

            return loop.run(getattr(arguments, "project", None))
        top.print_help()
        return 0
    session = Session(getattr(arguments, "json", False), getattr(arguments, "project", None))
    try:
        return int(arguments.run(session, arguments) or 0)
    except Failure as failure:
        if session.as_json:
            output.as_json(failure.result)
        output.warn(str(failure))
        return 1
    finally:
        session.close()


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
        output.warn(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return 1
