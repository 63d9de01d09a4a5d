"""Records what an independent oracle gives for random configs, for test_oracle.py to compare with.

    python record.py ORACLE_FOLDER OUTPUT_FOLDER --count 40

The oracle differentiates a plain statement of the language with PyTorch. Maintainers keep it in
../shared/reference. To try many more configs than the recorded ones, write them to a scratch folder and name
that in GPFIT_ORACLE_CASES.
"""

import argparse
import csv
import json
import math
import sys
import tempfile
from pathlib import Path

import yaml
from random_config import Generator, table, with_own_units


def write_table(path, rows):
    with path.open("w", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerows(rows)


def dump(config, seed=0):
    style = [None, True, False][seed % 3]
    return yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=style, width=200)


def ranges_of(config):
    return {
        name: [math.log(end) if setting.get("log") else end for end in setting["range"]]
        for name, setting in config.get("space", {}).items()
        if "range" in setting
    }


def prepare(config, uses_decay):
    """The twin config and table, with the keys that the oracle lacks applied by hand."""
    data, space = dict(config["data"]), config.get("space", {})
    header, *cells = table()
    rows = [dict(zip(header, row, strict=True)) for row in cells if row[header.index("y")]]
    logs = data.get("log", []) + [name for name, setting in space.items() if setting.get("log")]
    for name in logs + (["y"] if data.get("transform") == "log" else []):
        for row in rows:
            row[name] = math.log(float(row[name]))
    if uses_decay and data.get("empty_inputs") == "drop":
        rows = [row for row in rows if row["decay"]]
    seen = ranges_of(config).get("decay") or [float(row["decay"]) for row in rows if row["decay"]]
    twin = config | {"data": data}
    # Features still see the empty cells, so the filled column comes last.
    twin["features"] = config.get("features", {}) | {
        "decay": {"fill": ["decay", (min(seen) + max(seen)) / 2]}
    }
    data.setdefault("inputs", list(space) or [x for x in header if x not in [*data.get("ignore", []), "y"]])
    return twin, [header] + [list(row.values()) for row in rows]


def oracle_model(config, scratch, uses_decay=False):
    from model import Model

    twin, rows = prepare(config, uses_decay)
    write_table(scratch / "table.csv", rows)
    (scratch / "twin.yaml").write_text(dump(twin))
    model = Model(scratch / "twin.yaml")
    if ("decay", False) in model.inputs and not uses_decay:
        return oracle_model(config, scratch, True)
    for i, (name, as_labels) in enumerate(model.inputs):
        if name in ranges_of(config) and not as_labels and config["data"].get("normalize", True):
            low, high = ranges_of(config)[name]
            model.x[:, i] = (model.x[:, i] * model.span[i] + model.low[i] - low) / (high - low)
            model.span[i] = high - low
    for node in model.periodic:
        node.spans = model.span[node.columns].tolist()
    return model


def record(seed, scratch):
    from oracle import evaluate

    config = Generator(seed).config()
    try:
        model = oracle_model(config, scratch)
    except IndexError:  # it cannot take a kernel of constants alone
        return None
    result = evaluate(model)
    if seed % 4 == 3:
        spans = {
            name: float(span) for (name, text), span in zip(model.inputs, model.span, strict=True) if not text
        }
        config = with_own_units(config, seed, spans, float(model.centre), float(model.spread))
    parameters = {
        name: [p["value"], float(f"{p['gradient']:.9g}")] for name, p in result["parameters"].items()
    }
    return {"seed": seed, "config": dump(config, seed)} | result | {"parameters": parameters}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("oracle", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--count", type=int, default=40)
    options = parser.parse_args()
    sys.path.insert(0, str(options.oracle))
    options.output.mkdir(exist_ok=True)
    write_table(options.output / "table.csv", table())
    with tempfile.TemporaryDirectory() as scratch, (options.output / "cases.jsonl").open("w") as cases:
        for seed in range(options.count):
            if case := record(seed, Path(scratch)):
                print(json.dumps(case, ensure_ascii=False), file=cases)


if __name__ == "__main__":
    main()
