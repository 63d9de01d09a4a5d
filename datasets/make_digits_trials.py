"""Write digits-trials.csv: real training runs of a small network at randomly drawn settings.

Each run trains scikit-learn's MLPClassifier on 70% of its bundled digits data and scores it on the rest.
Usage: OMP_NUM_THREADS=1 python make_digits_trials.py > digits-trials.csv
"""

import csv
import sys
import time
import warnings
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

TRIALS = 320
SETTINGS = [
    *("optimizer", "learning_rate", "batch_size", "epochs", "weight_decay", "input_noise"),
    *("momentum", "nesterov", "beta1", "beta2", "epsilon"),
    *("activation", "layers", "width1", "width2", "width3", "input_scale"),
]


def draw_settings(rng: np.random.Generator) -> dict[str, Any]:
    def log_uniform(low: float, high: float) -> float:
        return float(f"{np.exp(rng.uniform(np.log(low), np.log(high))):.3g}")

    settings: dict[str, Any] = {
        "optimizer": str(rng.choice(["adam", "sgd"])),
        "learning_rate": log_uniform(3e-4, 0.1),
        "batch_size": round(log_uniform(16, 256)),
        "epochs": int(rng.integers(4, 31)),
        "weight_decay": log_uniform(1e-6, 1),
        "input_noise": round(rng.uniform(0, 0.3), 3),
        "activation": str(rng.choice(["relu", "tanh", "logistic"])),
        "layers": int(rng.integers(1, 4)),
        "input_scale": log_uniform(0.5, 8),
    }
    for layer in range(1, settings["layers"] + 1):
        settings[f"width{layer}"] = round(log_uniform(12, 128))
    if settings["optimizer"] == "sgd":
        settings["momentum"] = round(rng.uniform(0.3, 0.98), 3)
        settings["nesterov"] = str(rng.choice(["true", "false"]))
    else:
        settings["beta1"] = round(rng.uniform(0.5, 0.98), 3)
        settings["beta2"] = round(rng.uniform(0.9, 0.999), 4)
        settings["epsilon"] = log_uniform(1e-9, 1e-3)
    return settings


def network(settings: dict[str, Any], seed: int) -> MLPClassifier:
    if settings["optimizer"] == "sgd":
        solver = {"momentum": settings["momentum"], "nesterovs_momentum": settings["nesterov"] == "true"}
    else:
        solver = {"beta_1": settings["beta1"], "beta_2": settings["beta2"], "epsilon": settings["epsilon"]}
    return MLPClassifier(
        hidden_layer_sizes=[settings[f"width{layer + 1}"] for layer in range(settings["layers"])],
        activation=settings["activation"],
        solver=settings["optimizer"],
        learning_rate_init=settings["learning_rate"],
        batch_size=settings["batch_size"],
        alpha=settings["weight_decay"],
        max_iter=settings["epochs"],
        n_iter_no_change=settings["epochs"],  # never stop early
        random_state=seed,
        **solver,
    )


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    pixels, digits = load_digits(return_X_y=True)
    pixels = (pixels - pixels.mean(axis=0)) / 16
    train, held_out, train_digits, held_out_digits = train_test_split(
        pixels, digits, test_size=0.3, stratify=digits, random_state=0
    )
    writer = csv.DictWriter(
        sys.stdout, ["trial", *SETTINGS, "loss", "error_rate", "seconds"], lineterminator="\n"
    )
    writer.writeheader()
    for trial in range(1, TRIALS + 1):
        rng = np.random.default_rng(trial)
        settings = draw_settings(rng)
        noisy = train + settings["input_noise"] * rng.standard_normal(train.shape)
        started = time.process_time()
        model = network(settings, trial).fit(settings["input_scale"] * noisy, train_digits)
        seconds = time.process_time() - started
        probabilities = model.predict_proba(settings["input_scale"] * held_out)
        results = {
            "loss": f"{log_loss(held_out_digits, probabilities):.5g}",
            "error_rate": f"{np.mean(probabilities.argmax(axis=1) != held_out_digits):.4f}",
            "seconds": f"{seconds:.3f}",
        }
        writer.writerow({"trial": trial} | settings | results)


if __name__ == "__main__":
    main()
