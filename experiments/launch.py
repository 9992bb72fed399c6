"""Handing a command line to Hydra."""

import argparse
import os
import sys
from contextlib import suppress

import hydra
from hydra.errors import HydraException
from jtrust.experiments.arguments import CommandLine
from jtrust.experiments.commands import Command
from jtrust.experiments.composing import HYDRA_VERSION, explain_refusal, is_multirun
from jtrust.experiments.configs import CONFIG_DIR
from jtrust.experiments.multirun import collecting
from jtrust.experiments.overrides import as_overrides
from jtrust.experiments.running import run_job
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from jtrust.errors import InputError

REFUSALS = (HydraException, OmegaConfBaseException, YAMLError)
# After these, Hydra's messages list its search path or link to its manual.
LINES_OF_A_REFUSAL = 4


def _run_hydra(command: Command, line: CommandLine) -> None:
    def task(config: DictConfig) -> None:
        run_job(command, config)

    overrides = as_overrides(command, line.pairs, is_multirun(command, line))
    config_dir = [f"--config-dir={line.config_dir}"] if line.config_dir else []
    sys.argv[1:] = [*overrides, *config_dir, *line.flags]
    # Otherwise Hydra prints its own errors, some of them as tracebacks, and exits before the jobs are collected.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    # From Python 3.14, argparse checks help texts and rejects one of Hydra's, which jtrust never shows.
    argparse.ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined]
    with collecting():
        hydra.main(str(CONFIG_DIR), command.name, version_base=HYDRA_VERSION)(task)()


def launch(command: Command, line: CommandLine) -> None:
    """Run `command` with the options on the `line`, once or for each job of a multirun."""
    try:
        _run_hydra(command, line)
    except REFUSALS as error:
        with suppress(*REFUSALS):
            explain_refusal(command, line)
        first_lines = str(error).splitlines()[:LINES_OF_A_REFUSAL]
        reason = " ".join(map(str.strip, first_lines))
        raise InputError(f"Cannot read the options: {reason}") from error
