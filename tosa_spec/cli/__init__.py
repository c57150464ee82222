"""The `tosa-spec` command: argument parsing and printing only."""

import os
import sys
import traceback
from collections.abc import Sequence

import click

from tosa_spec.cli.printing import INTERNAL_FAULT, REFUSED, echo
from tosa_spec.refusal import Refusal

COMMANDS = {
    "run": "Run a graph or a test folder.",
    "check": "Report what is wrong with a graph, and what it needs, without data.",
    "vectors": "Generate test vectors.",
    "test": "Run every test folder below some paths.",
    "verify": "Judge another implementation's outputs by the accuracy requirements.",
    "diff": "Find the first node at which another implementation or graph diverges.",
    "explain": "Show each step to the value of one element.",
    "convert": "Write a graph in another format.",
    "ops": "List the operators, or describe some.",
    "rules": "List the rules that a graph can break.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Only the command that is used is imported."""
        match cmd_name:
            case "run":
                from tosa_spec.cli.run import command
            case "check":
                from tosa_spec.cli.check import command
            case "vectors":
                from tosa_spec.cli.vectors import command
            case "test":
                from tosa_spec.cli.test import command
            case "verify":
                from tosa_spec.cli.verify import command
            case "diff":
                from tosa_spec.cli.diff import command
            case "explain":
                from tosa_spec.cli.explain import command
            case "convert":
                from tosa_spec.cli.convert import command
            case "ops":
                from tosa_spec.cli.ops import command
            case "rules":
                from tosa_spec.cli.rules import command
            case _:
                return None
        command.name = cmd_name
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(
    "tosa-spec",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
    epilog="`run` and `check` exit with 0 for valid, 1 for unpredictable and 2 for error. The others exit with 0, or 1 "
    "when something fails. A refusal or a usage mistake exits with 3, and a fault in tosa-spec with 4.",
)
@click.version_option(package_name="tosa-spec")
def program() -> None:
    """TOSA 1.0.2 as an executable specification."""


def execute(command: click.Command, args: Sequence[str] | None, name: str) -> int:
    """Run a command and return its exit code. click's own codes, 1 and 2, would be taken for verdicts."""
    try:
        with command.make_context(name, list(sys.argv[1:] if args is None else args)) as context:
            return int(command.invoke(context) or 0)
    except click.exceptions.Exit as exit:
        return exit.exit_code
    except click.ClickException as mistake:
        mistake.show()
        return REFUSED
    except (KeyboardInterrupt, click.Abort):
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        return 141
    except (Refusal, OSError, MemoryError) as refusal:
        echo(f"{name}: {str(refusal) or 'out of memory'}", err=True, one_line=True)
        return REFUSED
    except Exception:
        traceback.print_exc()
        echo(f"{name}: this is a fault in tosa-spec, and says nothing about the graph", err=True)
        return INTERNAL_FAULT


def main(args: Sequence[str] | None = None) -> int:
    return execute(program, args, "tosa-spec")
