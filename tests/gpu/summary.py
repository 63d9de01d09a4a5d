"""summary.py LOGS: print as one JSON object what `check` has found so far."""

import json
import sys
from pathlib import Path
from typing import Any


def summarize(logs: Path) -> dict[str, Any]:
    file = logs / "figures.jsonl"
    lines = file.read_text().split("\n")[:-1] if file.exists() else []  # the last may be cut short
    figures: dict[str, list[dict[str, Any]]] = {
        "card": [],
        "agreement": [],
        "targets": [],
        "peers": [],
        "commands": [],
    }
    for figure in map(json.loads, lines):
        figures[figure.pop("section")].append(figure)
    return {
        "card": next((figure["what"] for figure in figures.pop("card")), None),
        "checks": {path.stem: path.read_text().strip() for path in sorted(logs.glob("*.outcome"))},
        **figures,
        "fastest_peer": min(figures["peers"], key=lambda figure: figure["ms"], default=None),
    }


if __name__ == "__main__":
    print(json.dumps(summarize(Path(sys.argv[1])), indent=2))
