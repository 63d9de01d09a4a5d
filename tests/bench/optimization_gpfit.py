"""gpfit's optimizer through its C interface, for tests/bench/optimization.py."""

import ctypes
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from optimization_problems import Point, Run


class Error(ctypes.Structure):
    _fields_ = [("size", ctypes.c_size_t), ("status", ctypes.c_int), ("message", ctypes.c_char * 1024)]


class Options(ctypes.Structure):
    _fields_ = [("size", ctypes.c_size_t), ("backend", ctypes.c_int), ("threads", ctypes.c_int)]


class Optimizer:
    def __init__(self, library: Path, config: dict[str, Any], threads: int) -> None:
        self.library = ctypes.CDLL(str(library))
        self.space = config["space"]
        self.handle = ctypes.c_void_p()
        self.Vector = ctypes.c_double * len(self.space)
        options = Options(ctypes.sizeof(Options), 1, threads)
        text = yaml.safe_dump(config, sort_keys=False)
        self.call("from_yaml", ctypes.byref(self.handle), text.encode(), ctypes.byref(options))

    def __enter__(self) -> "Optimizer":
        return self

    def __exit__(self, *_: object) -> None:
        self.library.gpfit_optimizer_free(self.handle)

    def call(self, name: str, *arguments: object) -> None:
        error = Error(ctypes.sizeof(Error))
        if getattr(self.library, f"gpfit_optimizer_{name}")(*arguments, ctypes.byref(error)):
            raise RuntimeError(error.message.decode())

    def ask(self) -> list[float]:
        vector = self.Vector()
        self.call("ask", self.handle, ctypes.c_size_t(1), vector, None, None)
        return list(vector)

    def tell(self, vector: Sequence[float], value: float) -> None:
        self.call("tell_value", self.handle, self.Vector(*vector), ctypes.c_double(value))

    def named(self, vector: Sequence[float]) -> Point:
        return {
            name: setting["choices"][int(value)] if "choices" in setting else value
            for (name, setting), value in zip(self.space.items(), vector, strict=True)
            if not math.isnan(value)
        }


def run_gpfit(run: Run, seed: int, library: Path, threads: int = 1) -> None:
    config = {"goal": "minimize", "space": run.problem.space, "fit": {"seed": seed}}
    with Optimizer(library, config, threads) as optimizer:
        for _ in range(run.problem.trials):
            vector = optimizer.ask()
            optimizer.tell(vector, run.measure(optimizer.named(vector)))
