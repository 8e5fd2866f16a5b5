"""What a result records of how it was made."""

import hashlib
import json
import os
import platform
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

LIBRARIES = ("bayes-erg", "cmdstanpy", "arviz", "numpy", "scipy", "pandas", "pygam")


def provenance(settings: Any, data_sha256: str, **facts: Any) -> dict[str, Any]:
    """When a result was made, with what, from which data, and with which settings.

    The settings are a mapping or a dataclass, and must hold no path: a path can hold a name.
    """
    versions = dict(_versions())
    facts |= {"settings": settings, "data_sha256": data_sha256}
    plain = json.loads(json.dumps(facts, default=_plain))
    return {"created": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", "versions": versions, **plain}


def fingerprint(*parts: pd.DataFrame | np.ndarray | bytes) -> str:
    """A hash of tables, arrays and other hashes, to tell whether two results had the same data."""
    digest = hashlib.sha256()
    for part in parts:
        is_table = isinstance(part, pd.DataFrame)
        values = pd.util.hash_pandas_object(part, index=False).to_numpy() if is_table else part
        digest.update(np.ascontiguousarray(values))
    return digest.hexdigest()


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        raise TypeError("a path must not be saved")
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    return dict(value) if isinstance(value, Mapping) else np.asarray(value).tolist()
