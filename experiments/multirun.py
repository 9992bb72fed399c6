"""`jtrust collect`, which also ends every multirun."""

import sys
from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from jtrust.errors import exit_status


def collect_and_report(folder: str) -> None:
    from jtrust.api.collect import collect

    result = collect(folder)
    result.save(folder)
    print(f"{result}\n\nWrote {Path(folder) / 'report.html'} and the files beside it.")
    if exit_status(result.status):
        sys.exit(exit_status(result.status))


class CollectAtEnd(Callback):
    def on_multirun_end(self, config: DictConfig, **_: Any) -> None:
        collect_and_report(config.hydra.sweep.dir)
