"""A BIDS physiological recording: a table with no header, and the JSON files that describe it."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from bayes_erg.io.recordings.clocks import Clock
from bayes_erg.io.recordings.stored import Channel, Stored

LEVELS = 4  # a sidecar may lie in the folder of the data, the session, the subject or the study


def open_bids(path: Path) -> Stored:
    """From the table, or from the sidecar beside it."""
    stem = path.name.partition(".")[0]
    about: dict[str, Any] = {}
    for folder in path.resolve().parents[:LEVELS][::-1]:
        for sidecar in sorted(folder.glob("*.json"), key=lambda own: len(own.name)):
            if set(sidecar.stem.split("_")) <= set(stem.split("_")):
                about |= json.loads(sidecar.read_bytes())
    if not {"SamplingFrequency", "Columns"} <= about.keys():
        raise ValueError(f"it needs {stem}.json, with SamplingFrequency and Columns")
    path = path.with_suffix(".tsv.gz") if path.suffix == ".json" else path
    values = pd.read_csv(path, sep="\t", header=None, dtype=float, skip_blank_lines=False)
    if values.shape[1] != len(about["Columns"]):
        raise ValueError(f"it has {values.shape[1]} columns, and its sidecar names others")
    clock = Clock(float(about["SamplingFrequency"]), len(values))
    channels = [
        Channel(
            name, clock, about.get(name, {}).get("Units", ""), name not in ("time", "timestamp")
        )
        for name in about["Columns"]
    ]
    return Stored.of_columns(str(path), channels, list(values.to_numpy().T))
