"""What every Hydra job does around its call to the API. It runs in the launcher's worker, where settings last."""

import inspect
import os
import sys
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import hydra
import platformdirs
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from jtrust.experiments.cli import reporting_errors
from jtrust.experiments.overrides import CONFIG_DIR, INPUTS
from omegaconf import DictConfig, OmegaConf

from jtrust import __version__
from jtrust.errors import InputError, JtrustError, exit_status, require, require_choice

if TYPE_CHECKING:
    from jtrust.api.result import Result

Options = dict[str, Any]
COMPILED_PROGRAM_BYTES = 2**30


def call(function: Callable[..., "Result"], options: Options, **replaced: Any) -> "Result":
    """With the options that it takes. Only `device`, `precision` and `read` may go unused."""
    from jtrust.data.files import Reading

    options = options | {"read": Reading(**options["read"])} | replaced
    accepted = inspect.signature(function).parameters
    for name in set(options) - {"out", "device", "precision", "read", "also"}:
        require_choice("option", name, accepted)
    return function(**{name: value for name, value in options.items() if name in accepted})


def settings_of(option: str, group: Any, kinds: Mapping[str, type]) -> Any:
    """The settings object of a config group."""
    require(isinstance(group, dict) and "name" in group, f"{option} must be one of {', '.join(kinds)}.")
    require_choice(option, group["name"], kinds)
    for name in set(group) - {"name"}:
        require_choice(f"{option} setting", name, inspect.signature(kinds[group["name"]]).parameters)
    return kinds[group["name"]](**{name: value for name, value in group.items() if name != "name"})


def _start_jax(cluster: Options) -> bool:
    """Whether this process writes the results."""
    # Parallel jobs would each take most of a GPU.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(platformdirs.user_cache_path("jtrust") / "programs"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        jax.config.update("jax_compilation_cache_max_size", COMPILED_PROGRAM_BYTES)
    if not (cluster["enabled"] or cluster["coordinator"]):
        return True
    try:
        jax.distributed.initialize(cluster["coordinator"], cluster["processes"], cluster["process"])
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"Set cluster.coordinator, cluster.processes and cluster.process: {error}") from error
    return jax.process_index() == 0


def _input_stamps(options: Options) -> dict[str, list[int]]:
    """Size and time of each input file, so that a rerun notices a change."""
    named = [Path(value).expanduser() for name, value in options.items() if name in INPUTS and isinstance(value, str)]
    files = [file for path in named if os.path.exists(path) for file in (path, *path.rglob("*")) if file.is_file()]
    return {str(file): [file.stat().st_size, file.stat().st_mtime_ns] for file in files}


def _run_job(command: str, job: Callable[[Options], "Result"], config: DictConfig) -> None:
    from jtrust.api.result import versions
    from jtrust.storage.run_folder import earlier_files, read_summary, refuse_to_overwrite, write_failure

    hydra_config = HydraConfig.get()
    out, multirun = Path(hydra_config.runtime.output_dir), hydra_config.mode == RunMode.MULTIRUN
    missing = sorted(OmegaConf.missing_keys(config))
    require(
        not missing,
        f"jtrust {command} needs {' and '.join(f'{name}=' for name in missing)}. See jtrust {command} --help.",
    )
    options: Any = OmegaConf.to_container(config, resolve=True)
    options["out"] = str(out)
    record: Options = {"config": dict(options), "input_stamps": _input_stamps(options)}
    last = read_summary(out)
    same = all(last.get(key) == value for key, value in record.items()) and last["versions"]["jtrust"] == __version__
    if multirun and same and "error" not in last and all((out / file).exists() for file in last["files"]):
        print(f"Skipped {out}: it has already finished.")
        return
    record["overrides"] = list(hydra_config.overrides.task)
    try:
        # Saving checks this too, but only after the work is done.
        refuse_to_overwrite(out, earlier_files(out, command), map(Path, record["input_stamps"]))
        writes = _start_jax(options.pop("cluster"))
        result = job(options)
        result.summary |= record
        if writes:
            result.save(out)
            print(f"{result}\n\nWrote {out / 'report.html'} and the files beside it.")
    except Exception as error:
        expected = isinstance(error, JtrustError | OSError)
        message = str(error) if expected else "".join(traceback.format_exception(error))
        failure = {"command": command, "status": getattr(error, "status", "failed"), "error": message}
        write_failure(out, failure | record | {"versions": versions()})
        # A multirun goes on, and lists all its failures at the end.
        if not multirun:
            raise
    else:
        if not multirun and exit_status(result.status):
            sys.exit(exit_status(result.status))


def entry_point(command: str, job: Callable[[Options], "Result"]) -> Callable[[], None]:
    def task(config: DictConfig) -> None:
        with reporting_errors():
            _run_job(command, job, config)

    return hydra.main(str(CONFIG_DIR), command, version_base="1.3")(task)
