"""The errors that users are meant to read."""

from collections.abc import Iterable


class BayesErgError(Exception):
    """A failure whose message gives the cause and the remedy."""


class InputError(BayesErgError, ValueError):
    """The data or the options cannot be used as given."""


class ToolchainError(BayesErgError, RuntimeError):
    """CmdStan is missing, or could not build or run a program."""


class ConvergenceError(BayesErgError, RuntimeError):
    """A fit did not converge, so there is no result."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote items for a message, cutting a long list short."""
    names = [repr(str(item)) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
