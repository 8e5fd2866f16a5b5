"""Axon ABF files: episodic sweeps, in which the flash may be a pulse on another channel."""

from pathlib import Path

import numpy as np

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.io.erg.trace import Trace, left_out
from bayes_erg.io.tabular.cells import key_of
from bayes_erg.io.tabular.units import TO_UV

SIGNATURES = (b"ABF ", b"ABF2")
NO_FLASH = (
    "Some ABF files do not show when the flash came, so their times run from the sweep's start."
)


def read_axon(path: Path) -> list[Trace]:
    """Each sweep of each channel that is a voltage, as a repeat."""
    import pyabf

    try:
        abf = pyabf.ABF(path)
        sweeps = abf.data.reshape(abf.channelCount, abf.sweepCount, -1).astype(float)
    except Exception as error:  # the library has no errors of its own
        raise InputError(
            f"{path} is truncated, or is not an ABF file with sweeps of one length ({error})."
        ) from error
    time_ms = np.arange(sweeps.shape[2]) * 1e3 / abf.dataRate
    pulsed = [c for c, channel in enumerate(sweeps) if len(sweeps) > 1 and _has_pulses(channel)]
    scales = [TO_UV.get(key_of(unit.strip("\0"))) for unit in abf.adcUnits]
    signals = {c: scale for c, scale in enumerate(scales) if scale and c not in pulsed}
    # A file of version 1 may have no date, and pyabf then gives the day on which it was copied.
    tested = f"{abf.abfDateTime:%Y-%m-%d %H:%M:%S}" if abf.abfVersion["major"] > 1 else ""
    pulses = [_pulse(time_ms, sweep) for sweep in sweeps[pulsed[0]]] if pulsed else []
    tests = _tests(pulses)

    traces = [
        left_out(f"channel {c + 1}", "it is not a voltage")
        for c in range(len(sweeps))
        if c not in signals and c not in pulsed
    ]
    for c, scale in signals.items():
        for s, values in enumerate(sweeps[c]):
            labels = {"subject": path.stem, "channel": f"ERG {c + 1}" if len(signals) > 1 else ""}
            trace = Trace(
                time_ms - pulses[s][0] if pulses else time_ms,
                values * scale,
                labels | {"test": tests[s] if pulses else ""},
                f"channel {c + 1} sweep {s + 1}",
                named_by="file",
                tested=tested,
                flash_known=bool(pulses),
                note="" if pulses else NO_FLASH,
            )
            traces.append(trace)
    return traces


def _has_pulses(sweeps: Array) -> bool:
    """Whether each sweep rests at one level, and jumps to another and back."""
    for sweep in np.abs(sweeps - np.median(sweeps, axis=1, keepdims=True)):
        height = sweep.max()
        between = ((sweep > 0.2 * height) & (sweep < 0.8 * height)).sum()
        edges = np.count_nonzero(np.diff(sweep > height / 2))
        if not edges or between > 2 * edges or np.median(sweep) > height / 20:
            return False
    return True


def _pulse(time_ms: Array, sweep: Array) -> tuple[float, float, float]:
    """When a sweep's first pulse starts, how long all its pulses last, and how high they are."""
    height = np.abs(sweep - np.median(sweep))
    on = height > height.max() / 2
    return time_ms[on.argmax()], on.sum() * time_ms[1], float(np.median(height[on]))


def _tests(pulses: list[tuple[float, float, float]]) -> list[str]:
    """Sweeps whose pulses differ had different flashes, and are not repeats."""
    kinds: list[tuple[float, float]] = []
    numbers = []
    for _, *pulse in pulses:
        alike = [k for k, kind in enumerate(kinds) if np.allclose(kind, pulse, rtol=0.12)]
        numbers.append(alike[0] if alike else len(kinds))
        kinds += [] if alike else [(pulse[0], pulse[1])]
    return [f"flash {number + 1}" if len(kinds) > 1 else "" for number in numbers]
