"""The errors that users are meant to read."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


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


def check_choice(name: str, value: object, choices: Iterable[str]) -> None:
    """Refuse an option that is not one of the choices."""
    if value not in list(choices):
        raise InputError(f"{name} cannot be {value!r}. Choose from {listing(choices)}.")


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say in which part of a study a problem with the data or the fit arose."""
    try:
        yield
    except (InputError, ConvergenceError) as error:
        raise type(error)(f"{error} This is in {place}." if place else str(error)) from error


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Name the extra that would provide a missing library."""
    try:
        yield
    except ImportError as error:
        raise BayesErgError(
            f"This needs the {extra!r} extra. In the checkout, run: pip install '.[{extra}]'"
        ) from error
