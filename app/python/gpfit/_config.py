"""Python values as a config."""

import datetime
import json
import numbers
import os
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from ._calls import Handle, InputError, call
from ._library import library
from .kernels import Kernel

ConfigLike = str | os.PathLike[str] | Mapping[str, Any] | None


def to_yaml(value: Any, columns: Collection[str] = ()) -> str:
    """Flow-style YAML, in which all text is quoted. Kernel objects name numbered inputs by `columns`."""
    if isinstance(value, Kernel):
        value = value.to_dict(columns)
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]")
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, datetime.date):
        value = value.isoformat()
    if isinstance(value, datetime.timedelta):
        value = f"{value.total_seconds():.6f}s"
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if value is None or isinstance(value, bool | str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        return str(float(value)).replace("inf", ".inf")
    if isinstance(value, Mapping):
        return (
            "{"
            + ", ".join(f"{to_yaml(str(key))}: {to_yaml(item, columns)}" for key, item in value.items())
            + "}"
        )
    if isinstance(value, Iterable):
        return "[" + ", ".join(to_yaml(item, columns) for item in value) + "]"
    raise InputError(f"a config cannot hold {value!r}")


def make_config(base: ConfigLike, keys: Mapping[str, Any], columns: Collection[str] = ()) -> Handle:
    """`base` is YAML text, a mapping or a file's Path. `keys` are dotted keys to set over it: text is
    read as YAML, and None leaves a key alone."""
    free = library.gpfit_config_free
    if base is None:
        config = Handle(free, library.gpfit_config_create)
    elif isinstance(base, os.PathLike) or (isinstance(base, str) and is_file_name(base)):
        config = Handle(free, library.gpfit_config_read, os.fsencode(base))
    else:
        text = base if isinstance(base, str) else to_yaml(base, columns)
        config = Handle(free, library.gpfit_config_parse, text.encode(), b"config")

    def put(key: str, value: Any) -> None:
        text = value if isinstance(value, str) else to_yaml(value, columns)
        call(library.gpfit_config_set, config, key.encode(), text.encode())

    for key, value in keys.items():
        if value is not None:
            put(key, value)
    kernel = keys.get("kernel") or (base.get("kernel") if isinstance(base, Mapping) else None)
    for key, value in kernel.model_keys().items() if isinstance(kernel, Kernel) else ():
        if not library.gpfit_config_has(config, key.encode()):
            put(key, value)
    return config


def is_file_name(text: str) -> bool:
    """A config is a mapping, so its text has a colon; a name such as model.yaml has none."""
    return ":" not in text and text.endswith((".yaml", ".yml", ".json"))
