"""Time one peer on one config, and print JSON. Standard input holds gpfit's starting values by name."""

import argparse
import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .model import Model

ROUNDS = 3  # the best median counts, as it does for gpfit


def timed(step: Callable[[], float], seconds: float) -> dict[str, Any]:
    step()  # compiles, and fills the allocator's pools
    value = step()
    medians = []
    for _ in range(ROUNDS):
        times: list[float] = []
        while len(times) < 2 or sum(times) < seconds / ROUNDS:
            start = time.perf_counter()
            step()
            times.append(time.perf_counter() - start)
        medians.append(statistics.median(times))
    return {"value": value, "ms": 1e3 * min(medians)}


def run(options: argparse.Namespace) -> dict[str, Any]:
    model = Model(options.config, json.load(sys.stdin))
    fused = options.peer == "torch.compile"
    peer = importlib.import_module(f"{__package__}.with_{'torch' if fused else options.peer}")
    if options.task == "fit":
        value, evaluations = peer.fit(model)
        return {"value": value, "evaluations": evaluations}
    if options.task == "posterior":
        return timed(peer.posterior(model, options.points), options.seconds)
    step = peer.evaluation(model, options.device, fused) if fused else peer.evaluation(model, options.device)
    return timed(step, options.seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["gpytorch", "torch", "torch.compile", "jax", "sklearn"])
    parser.add_argument("config", type=Path)
    parser.add_argument("--task", default="evaluation", choices=["evaluation", "fit", "posterior"])
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--points", type=int, default=120)
    parser.add_argument("--seconds", type=float, default=3)
    try:
        print(json.dumps(run(parser.parse_args())))
    except NotImplementedError as reason:
        print(json.dumps({"skipped": str(reason)}))
