"""Timing functions and processes, and writing each result down at once."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

# Reports the child's own peak memory: a plain child would inherit this process's as its starting point.
MEASURED = """import os, subprocess, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - started, usage.ru_maxrss)"""


class Process:
    """Python with these arguments. Its first run has an empty cache of compiled programs."""

    def __init__(self, scratch, *arguments):
        self.arguments = [str(argument) for argument in arguments]
        self.environment = os.environ | {"XDG_CACHE_HOME": tempfile.mkdtemp(dir=scratch)}

    def __call__(self, *more):
        command = [sys.executable, "-c", MEASURED, sys.executable, *self.arguments, *more]
        *output, measures = subprocess.check_output(command, env=self.environment, text=True).splitlines()
        status, seconds, peak = map(float, measures.split())
        if status:
            raise RuntimeError(f"{self.arguments} ended with status {status:.0f}: {output[-1:]}")
        return {"seconds": seconds, "gib": round(peak / 2**20, 2), "printed": output[-1][:80] if output else None}


class Command(Process):
    """`jtrust NAME`, into a new folder each time. `figures(out)` picks what to record of its results."""

    def __init__(self, scratch, name, figures=None, **options):
        super().__init__(scratch, "-m", "jtrust", name, *(f"{key}={value}" for key, value in options.items()))
        self.scratch, self.figures = scratch, figures

    def __call__(self):
        self.out = Path(tempfile.mkdtemp(dir=self.scratch))
        measures = super().__call__(f"out={self.out}") | {"printed": None}
        return measures | (self.figures(self.out) if self.figures else {})


def in_this_process(function):
    """`function` returns its figures, or nothing."""

    def run():
        started = time.perf_counter()
        figures = function() or {}
        return {"seconds": time.perf_counter() - started, **figures}

    return run


@dataclass
class Bench:
    part: str
    log: Path
    scratch: Path

    def command(self, name, figures=None, **options):
        return Command(self.scratch, name, figures, **options)

    def python(self, *arguments):
        return Process(self.scratch, *arguments)

    def race(self, runs, rounds):
        """Time the `runs`, by name, in turns, so that a slow spell of the machine falls on all. Round 0 is cold."""
        for at in range(rounds):
            for name, run in runs.items():
                figures = {key: value for key, value in run().items() if value is not None}
                figures["seconds"] = round(figures["seconds"], 3)
                line = json.dumps({"part": self.part, "name": name, "round": at, **figures})
                print(line, flush=True)
                with self.log.open("a") as log:
                    print(line, file=log)
