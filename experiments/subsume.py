"""`jtrust subsume`."""

import shutil
from pathlib import Path

from jtrust.experiments.job import Options, call, entry_point, settings_of

from jtrust.api.complex_models import MODELS
from jtrust.api.result import Result
from jtrust.api.subsume import subsume


def run(options: Options) -> Result:
    checkpoints = Path(options["out"]) / ".checkpoints"
    result = call(subsume, options, model=settings_of("model", options["model"], MODELS), checkpoints=checkpoints)
    shutil.rmtree(checkpoints, ignore_errors=True)
    return result


main = entry_point("subsume", run)
