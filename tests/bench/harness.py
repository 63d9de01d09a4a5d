"""Runs gpfit and the peers for evaluation.py, each in a process of its own with the same threads."""

import json
import math
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

HERE = Path(__file__).resolve().parent

# The peers run up to a quarter faster when malloc keeps their temporaries, so they get that.
PEER_MALLOC = {"MALLOC_MMAP_THRESHOLD_": "4000000000", "MALLOC_TRIM_THRESHOLD_": "4000000000"}


@dataclass
class Run:
    output: Any
    seconds: float
    megabytes: float


def capped_output(seconds: float) -> TextIO:
    """A peer's real stdout, which gets null if the time runs out. What the peer prints goes to stderr."""
    out = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def give_up() -> None:
        print("null", file=out, flush=True)
        os._exit(0)

    timer = threading.Timer(seconds, give_up)
    timer.daemon = True
    timer.start()
    return out


def run_process(command: Sequence[object], environment: dict[str, str], given: str = "") -> Run:
    """Runs a command that prints JSON, and measures its wall time and peak resident memory."""
    with tempfile.TemporaryFile("w+") as source, tempfile.TemporaryFile("w+") as messages:
        source.write(given)
        source.seek(0)
        start = time.perf_counter()
        with subprocess.Popen(
            list(map(str, command)),
            env=os.environ | environment,
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=messages,
        ) as process:
            assert process.stdout
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            messages.seek(0)
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{messages.read()[-2000:]}")
    return Run(json.loads(output), seconds, usage.ru_maxrss * 1024 / 1e6)


def run_small_process(command: Sequence[object], environment: dict[str, str]) -> Run:
    """Through GNU time, since a child of Python inherits Python's own peak memory as its least."""
    with tempfile.NamedTemporaryFile("r") as peak:
        run = run_process(["time", "--format=%M", f"--output={peak.name}", *command], environment)
        return Run(run.output, run.seconds, int(peak.read()) * 1024 / 1e6)


@dataclass
class Harness:
    gpfit: Path
    threads: int
    device: str

    def command(self, name: str, config: Path, *options: object, isa: str = "") -> Run:
        backend = ["--backend", self.device] + (["--gpu-wait", "spin"] if self.device == "cuda" else [])
        arguments = [self.gpfit, name, config, "--json", "--quiet", "--threads", self.threads, *backend]
        run = run_small_process if self.device == "cpu" else run_process
        return run([*arguments, *options], {"GPFIT_ISA": isa} if isa else {})

    def bench(self, config: Path, *options: object) -> Run:
        """The best of three medians, since other users of a machine only ever add time."""
        runs = [self.command("bench", config, *options) for _ in range(3)]
        return min(runs, key=lambda run: run.output["ms_per_evaluation"])

    def python(self, *arguments: object, given: str = "") -> Run:
        threads = dict.fromkeys(
            ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(self.threads)
        )
        return run_process(
            [sys.executable, "-B", "-m", *arguments], PEER_MALLOC | threads | {"PYTHONPATH": str(HERE)}, given
        )

    def peer(self, name: str, config: Path, *options: object) -> Run:
        parameters = self.command("eval", config).output["parameters"]
        values = json.dumps({key: parameter["value"] for key, parameter in parameters.items()})
        return self.python("peers", name, config, "--device", self.device, *options, given=values)


def require_same(peer: str, config: Path, theirs: float, ours: float) -> None:
    """Times of different computations are not worth comparing. GPyTorch's distances lose some digits."""
    if not math.isclose(theirs, ours, rel_tol=1e-6, abs_tol=1e-9):
        raise RuntimeError(f"{config}: {peer} computes {theirs!r}, and gpfit {ours!r}")


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    def cell(value: object) -> str:
        return f"{float(f'{value:.3g}'):g}" if isinstance(value, float) else str(value)

    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(cell, row)) + " |", flush=True)
