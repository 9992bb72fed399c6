"""One job, from the check of its folder to its saved results. It runs in the launcher's worker, where settings last."""

import inspect
import json
import os
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from jtrust.experiments.building import Config, build, job_arguments
from jtrust.experiments.catalogue import top_options
from jtrust.experiments.cluster import as_the_writer_says, check_in_the_writer, join_cluster
from jtrust.experiments.commands import Command
from jtrust.experiments.compile_cache import caching_programs
from jtrust.experiments.console import exit_if_failed, reporting_errors, show, status_of
from jtrust.experiments.multirun import save_and_show
from jtrust.experiments.options import OUT, Cluster
from jtrust.experiments.own_code import code_checksums, is_unchanged, searching
from omegaconf import DictConfig, OmegaConf

from jtrust import __version__
from jtrust.api.result import Result, versions
from jtrust.errors import JtrustError, exit_status
from jtrust.options import Form
from jtrust.storage import checkpoints
from jtrust.storage.job_list import JobList
from jtrust.storage.run_folder import refuse_to_overwrite, write_failure
from jtrust.storage.summary import Summary, read_summary

CHECKPOINTS = "checkpoints"


def _inputs(command: Command, config: Config) -> list[Path]:
    options = [option for option in top_options(command) if option.about.form in (Form.INPUT, Form.INPUTS)]
    given = [config.get(option.name) for option in options]
    values = [value for one in given for value in (one if isinstance(one, list) else [one])]
    paths = [os.path.expanduser(value) for value in values if isinstance(value, str)]
    return [Path(path) for path in paths if os.path.exists(path)]


def _code_folders(hydra: HydraConf) -> list[str]:
    """The working directory and the `--config-dir`, as they were where the command was typed."""
    config_dirs = [source.path for source in hydra.runtime.config_sources if source.provider == "command-line"]
    return [hydra.runtime.cwd, *config_dirs]


def _join(config: DictConfig) -> bool:
    cluster = build("cluster", OmegaConf.to_container(config.cluster, resolve=True))
    return join_cluster(cast(Cluster, cluster))


def _input_stamps(inputs: list[Path], out: Path) -> dict[str, list[int]]:
    """Size and time of each input file, so that a rerun notices a change."""
    files = [path for path in inputs if path.is_file()]
    for folder in inputs:
        inside = [path for path in folder.rglob("*") if path.is_file()]
        if out.resolve().is_relative_to(folder.resolve()):
            inside = [path for path in inside if not path.resolve().is_relative_to(out.resolve())]
        files += inside
    return {str(file): [file.stat().st_size, file.stat().st_mtime_ns] for file in files}


def _failure(error: Exception) -> Summary:
    expected = isinstance(error, JtrustError | OSError)
    message = str(error) if expected else "".join(traceback.format_exception(error))
    return {"status": status_of(error), "error": message}


def _to_be_saved(model: Any) -> Any:
    """The option `model` of `subsume`, marked so that an estimator which could not be saved is refused."""
    # Imported here because it loads all that training needs.
    from jtrust.api.subsumption.models import OwnEstimator, as_kind

    kind = as_kind(model)
    return replace(kind, must_be_saved=True) if isinstance(kind, OwnEstimator) else model


class _Job:
    """Every process of a cluster runs the job. Only the one that `writes` touches its folder."""

    def __init__(self, command: Command, config: DictConfig, writes: bool) -> None:
        hydra = HydraConfig.get()
        self.command, self.writes = command, writes
        self.out = Path(hydra.runtime.output_dir)
        self.code_folders = _code_folders(hydra)
        self.config = cast(Config, OmegaConf.to_container(config, resolve=True)) | {OUT: str(self.out)}
        self.inputs = _inputs(command, self.config)
        self.resumes = CHECKPOINTS in inspect.signature(command.job()).parameters
        self.record = {
            "config": self.config,
            "input_stamps": _input_stamps(self.inputs, self.out),
            "overrides": list(hydra.overrides.task),
        }

    def has_finished(self) -> bool:
        """Whether the folder holds the results of this very job."""
        last = read_summary(self.out)
        if "files" not in last or (last["command"], last["versions"]["jtrust"]) != (self.command.name, __version__):
            return False
        # The address of a cluster changes from one start to the next, and decides no result.
        no_cluster = {"cluster": None}
        return (
            last.get("config", {}) | no_cluster == json.loads(json.dumps(self.config)) | no_cluster
            and last.get("input_stamps") == self.record["input_stamps"]
            and is_unchanged(last.get("own_code", {}))
            and all((self.out / file).exists() for file in last["files"])
        )

    def remove_checkpoints(self) -> None:
        """For when the results are safe on disk, and not before."""
        if self.writes and self.resumes:
            checkpoints.remove_checkpoints(self.out / checkpoints.FOLDER_NAME)

    def _work(self, arguments: Config) -> Result:
        if self.resumes:
            arguments[CHECKPOINTS] = self.out / checkpoints.FOLDER_NAME
        if self.command.name == "subsume":
            arguments["model"] = _to_be_saved(arguments["model"])
        # Both before and after: a file may be edited during the work, and the work may import more.
        code_at_the_start = code_checksums()
        result = self.command.job()(**arguments)
        result.summary |= self.record | {"own_code": code_checksums() | code_at_the_start}
        return result

    def run(self) -> str:
        """Do the work and save it. Returns the status."""
        check_in_the_writer(lambda: refuse_to_overwrite(self.out, self.command.name, self.inputs))
        try:
            with searching(self.code_folders):
                arguments = job_arguments(self.command, self.config)
                with caching_programs():
                    result = self._work(arguments)
                    if self.writes:
                        save_and_show(result, self.out)
        except BrokenPipeError:
            # Only the printing failed, and the results are in place.
            raise
        except Exception as error:
            if self.writes:
                about = {"command": self.command.name, "versions": versions()}
                write_failure(self.out, about | _failure(error) | self.record)
            raise
        self.remove_checkpoints()
        return result.status


def _run_in_multirun(command: Command, config: DictConfig) -> None:
    hydra = HydraConfig.get()
    jobs, number = JobList(Path(hydra.sweep.dir)), hydra.job.num
    writes = True
    try:
        writes = _join(config)
        check_in_the_writer(lambda: jobs.start(number, Path(hydra.runtime.output_dir)))
        job = _Job(command, config, writes)
        if as_the_writer_says(job.has_finished()):
            job.remove_checkpoints()
            show(f"Skipped {job.out}: it has already finished.")
        elif exit_status(job.run()) and not writes:
            raise JtrustError(f"Job {number} did not succeed.")
    except Exception as error:
        # The writer lists all failures at the end. The others leave them to Hydra, which also goes on to the next job.
        if not writes:
            raise
        jobs.finish(number, _failure(error))
    else:
        if writes:
            jobs.finish(number, None)


def run_job(command: Command, config: DictConfig) -> None:
    """Run the job of `command` with the options in `config`, as Hydra's task."""
    # Parallel jobs would each take most of a GPU.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if HydraConfig.get().mode == RunMode.MULTIRUN:
        _run_in_multirun(command, config)
    else:
        with reporting_errors():
            job = _Job(command, config, writes=_join(config))
            exit_if_failed(job.run())
