"""Seeds that can be recorded."""

import secrets
from numbers import Integral

from bayes_erg.core.errors import InputError


def seed_or_new(seed: int | None) -> int:
    """The user's seed, or a new one that can be recorded."""
    if seed is not None and not (isinstance(seed, Integral) and seed >= 0):
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}.")
    return secrets.randbelow(2**31) if seed is None else int(seed)
