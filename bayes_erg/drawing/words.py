"""Measures and flashes as a journal would print them."""

from bayes_erg.core.waveforms import WAVES

OTHERS = {
    "size": "Size (%)",
    "delay": "Delay (ms)",
    "shape": "Misfit of shape (µV)",
    "asymmetry": "Right less left (%)",
    "verdict": "Verdict",
    "op_sum_uv": "Summed OP amplitude (µV)",
    "b_a_ratio": "b/a ratio",
    "p_ratio": "P-ratio",
    "w_ratio": "W-ratio",
    "phnr_uv": "PhNR (µV)",
    "phnr_72ms_uv": "PhNR at 72 ms (µV)",
    "flicker_uv": "Flicker amplitude (µV)",
    "flicker_ms": "Flicker peak time (ms)",
    "fundamental_uv": "Fundamental amplitude (µV)",
    "fundamental_ms": "Fundamental peak time (ms)",
}
FLASH = "Flash strength (log cd·s/m²)"


def measure_name(column: str) -> str:
    """`a_wave_uv` as "a-wave amplitude (µV)"."""
    wave, _, unit = column.rpartition("_")
    if column in OTHERS or wave not in WAVES:
        return OTHERS.get(column, column)
    return f"{WAVES[wave]} {'amplitude (µV)' if unit == 'uv' else 'peak time (ms)'}"


def flash_name(flash: object) -> str:
    """A flash in log units as "3 cd·s/m²"; one that is only a name stays so."""
    if not isinstance(flash, int | float) or abs(flash) > 8:
        return str(flash)
    return f"{float(f'{10**flash:.2g}'):f}".rstrip("0").rstrip(".") + " cd·s/m²"
