"""The `jtrust` command."""

import sys

from jtrust.experiments.arguments import MULTIRUN_FLAGS, read_arguments, user_config_dir
from jtrust.experiments.commands import COLLECT, COMMANDS
from jtrust.experiments.console import reporting_errors, show
from jtrust.experiments.start_up import collect_garbage_rarely
from jtrust.experiments.usage import command_help, overview

from jtrust import __version__
from jtrust.errors import require, suggestion

HELP = {"-h", "--help", "help"}


def _run(name: str, arguments: list[str]) -> None:
    known = [*COMMANDS, COLLECT]
    require(name in known, f"There is no command {name!r}. {suggestion(name, known)}")
    if HELP & set(arguments):
        show(command_help(name, user_config_dir(arguments)))
    elif name == COLLECT:
        from jtrust.experiments.multirun import collect_and_report

        require(len(arguments) == 1, "Give the folder of one multirun: jtrust collect DIR")
        collect_and_report(arguments[0])
    else:
        line = read_arguments(arguments)
        collect_garbage_rarely()
        if COMMANDS[name].draws and not MULTIRUN_FLAGS & set(line.flags):
            from jtrust.reporting.painter import start_painter

            start_painter()
        from jtrust.experiments.launch import launch

        launch(COMMANDS[name], line)


def main() -> None:
    """Do what `sys.argv` says."""
    arguments = sys.argv[1:]
    if not arguments or arguments[0] in HELP:
        print(overview())
    elif arguments == ["--version"]:
        print(f"jtrust {__version__}")
    else:
        with reporting_errors():
            _run(arguments[0], arguments[1:])
