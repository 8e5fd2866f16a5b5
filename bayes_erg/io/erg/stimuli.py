"""A stimulus from the free text in which a device describes it.

Only known words are kept, so that every spelling of a stimulus gives one test, and so that a name
typed there goes no further.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from unicodedata import normalize

import numpy as np

from bayes_erg.io.tabular.cells import number_in

NUMBER = r"(?<![\d.,])([-+]?\d*[.,]?\d+(?:e[-+]?\d+)?)"
ADAPTATIONS = {
    "dark-adapted": r"(?<![a-z])(DA(?![a-z])|dark|scot)",
    "light-adapted": r"(?<![a-z])(LA(?![a-z])|light[- ]?adapt|light (?:and|&) |phot(?:opic|\b))",
}
IMPLIED = {"dark-adapted": r"\b(rod|combined|mixed|max\w*)\b", "light-adapted": r"\bcone\b"}
KINDS = {
    "pattern": r"pattern|p ?erg\b",
    "PhNR": r"phnr|photopic negative",
    "STR": r"\b[pn]?str\b|scotopic threshold",
    "CW": r"\bcw\b",
    "c-wave": r"\bc[- ]?wave",
    "on-off": r"\bon[- /]*off|long flash",
    "S-cone": r"\bs[- ]?cone",
    "paired": r"paired|double",
    **{colour: rf"\b{colour}\b" for colour in ("red", "green", "blue", "amber", "yellow", "UV")},
}
OP = re.compile(r"(?<![a-z])ops?(?![a-z])|oscillatory(?: potentials?)?", re.I)
WITH_OP = re.compile(r"(\+|&|and|with)\s*(ops?\b|oscill)", re.I)
FILLER = re.compile(
    r"\b(adapted|adaptation|erg|single|flash|white|standard|iscev|response|step|vep|[ps]|w)\b"
    r"|\b(scotopic|photopic|cd|log|flicker|intensity)\b|\d+k\b",
    re.I,
)
SLOWEST_FLICKER_HZ = 5


@dataclass(frozen=True)
class Stimulus:
    """What a description says.

    Attributes:
        words: What sets it apart from a plain white flash, such as "30 Hz Flicker".
        strength: In cd·s/m², or NaN.
        only_op: Whether it is a step for oscillatory potentials alone.
        unknown: The rest, which is compared but never shown.
    """

    adaptation: str
    words: str
    strength: float
    only_op: bool
    unknown: str

    def test(self, adaptation: str = "") -> str:
        """Its name as a test, with this adaptation if it states none."""
        return f"{self.adaptation or adaptation} {self.words}".strip() or "flash"


def adaptation_in(text: str) -> str:
    """The adaptation that a text names, if it names just one."""
    named = [name for name, pattern in ADAPTATIONS.items() if re.search(pattern, text, re.I)]
    return named[0] if len(named) == 1 else ""


def log_flash(strength: float) -> float:
    """A strength in cd·s/m² as a `flash` label."""
    return round(float(np.log10(strength)), 2) + 0.0 if strength > 0 else np.nan


@lru_cache(maxsize=1024)
def stimulus_in(description: str) -> Stimulus:
    """Read a description such as "DA 3.0 ERG + OP" or "Light-Adapted_3_Flicker_ERG"."""
    whole = normalize("NFKC", description).replace("_", " ").replace("−", "-")
    rest = re.sub(r"(?i)step\s*\d+|^\d+[.):]\s+|\d+\s*-\s*\d+\s*Hz|\b\d{4}\s?K\b", " ", whole)

    def take(pattern: str) -> re.Match[str] | None:
        nonlocal rest
        found = re.search(pattern, rest, re.I)
        rest = re.sub(pattern, " ", rest, count=1, flags=re.I)
        return found

    words = [name for name, pattern in KINDS.items() if take(pattern)]
    stated = take(rf"{NUMBER}\s*(?:\(\w\))?\s*(log)?\s*\(?cd\W{{0,2}}s\W?m\S*")
    for unit, pattern in (("cd/m2", r"(?:\(\w\))?\s*cd/m2"), ("ms", r"ms\b")):
        if found := take(rf"{NUMBER}\s*{pattern}"):
            words.append(f"{number_in(found[1]):g} {unit}")
    rate, _ = take(rf"{NUMBER}\s*Hz"), take(rf"{NUMBER}\s*dB")
    if "flicker" in whole.lower() or (rate and number_in(rate[1]) >= SLOWEST_FLICKER_HZ):
        words.append(f"{abs(number_in(rate[1])):g} Hz Flicker" if rate else "Flicker")
    stated = stated or take(rf"(?:(?<=\s)|(?<=^)|(?<=[DL]A)){NUMBER}(?![\w.])\s*(log)?")
    strength = number_in(stated[1]) if stated else np.nan
    if stated and stated[2]:
        strength = 10 ** min(strength, 9)
    implied = [name for name, pattern in IMPLIED.items() if re.search(pattern, rest, re.I)]
    adaptation = adaptation_in(whole) or (implied[0] if implied else "")
    for pattern in (FILLER.pattern, OP.pattern, *ADAPTATIONS.values(), *IMPLIED.values()):
        rest = re.sub(pattern, " ", rest, flags=re.I)
    only_op = bool(OP.search(whole)) and not WITH_OP.search(whole)
    unknown = " ".join(re.findall(r"\w+", rest.casefold()))
    return Stimulus(adaptation, " ".join(words), strength, only_op, unknown)
