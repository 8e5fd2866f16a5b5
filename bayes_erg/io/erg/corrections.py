"""The sheet of corrections, in which a scientist has the last word on cursors and traces."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from bayes_erg.core.errors import InputError, listing
from bayes_erg.core.waveforms import CLEARED, LABELS, WAVES, Waveforms, in_words
from bayes_erg.io.erg.labels import label_of
from bayes_erg.io.tabular.cells import key_of
from bayes_erg.io.tabular.tables import Source, read_table

ACTIONS = ("move", "clear", "no_response", "reject")
COUNTED = {
    "move": "cursors moved",
    "clear": "cursors cleared",
    "no_response": "traces marked as having no response",
    "reject": "traces rejected",
}


def with_device_cursors(waveforms: Waveforms) -> Waveforms:
    """The same traces, to be measured where their device put its cursors."""
    times = waveforms.stored.filter(regex="_ms$").rename(columns=lambda name: name[:-3])
    count = int(times.notna().any(axis=1).sum())
    if not count:
        raise InputError("These files hold no cursors. Leave out --device-cursors use.")
    note = f"The device's own cursors were used in {count} of {len(waveforms)} traces."
    return replace(waveforms, placed=times, notes=(*waveforms.notes, note))


def with_corrections(waveforms: Waveforms, source: Source) -> Waveforms:
    """Place the sheet's cursors, leave out the traces that it rejects, and count them."""
    table = read_table(source, ["subject", "action"], may_be_empty=True)
    names = [name for name in LABELS if name in waveforms.traces and name in table.cells]
    cells = table.cells.reindex(columns=[*names, "action", "wave"]).astype(object).fillna("")
    times = table.numbers("time_ms") if "time_ms" in table.cells else np.full(len(cells), np.nan)
    positions = defaultdict(list)
    for position, labels in enumerate(waveforms.traces[names].to_dict("records")):
        positions[_key(labels, "")].append(position)

    placed = waveforms.placed.reindex(waveforms.traces.index)
    done, rejected, unmatched = Counter[str](), [], []
    for (row, line), time_ms in zip(cells.iterrows(), times, strict=True):
        action, wave = key_of(line["action"]), key_of(line["wave"])
        if action not in ACTIONS:
            raise table.error(f"the action must be one of {listing(ACTIONS)}.", row)
        if action in ACTIONS[:2] and wave not in WAVES:
            raise table.error(f"the wave must be one of {listing(WAVES, 20)}.", row)
        matched = positions[_key(line[names].to_dict(), f"{table.name}, row {row}")]
        if len(matched) > 1 and action != "reject":
            raise table.error("this fits several traces. Give all of their labels.", row)
        unmatched += [] if matched else [row]
        for position in matched:
            first, last = waveforms.time_ms[position][[0, -1]]
            if action == "move" and not first <= time_ms <= last:
                raise table.error(f"time_ms must be from {first:g} to {last:g}.", row)
            done[action] += 1
            if action == "reject":
                rejected.append(position)
            else:
                column = "response" if action == "no_response" else wave
                placed.loc[position, column] = time_ms if action == "move" else CLEARED
    if unmatched and not done:
        raise table.error("no row matches a trace. Read the files with the same labels as before.")
    if len(set(rejected)) == len(waveforms):
        raise table.error("it rejects every trace.")

    counts = ", ".join(
        f"{text}: {done[action]}" for action, text in COUNTED.items() if done[action]
    )
    notes = [f"Corrections by hand were applied ({counts})."] * bool(done)
    if rejected:
        lost = "; ".join(
            in_words(labels) for _, labels in waveforms.traces.iloc[rejected].iterrows()
        )
        notes.append(f"Left out, because it was rejected by hand: {lost}.")
    if unmatched:
        notes.append(
            f"These rows of the corrections match no trace: {', '.join(map(str, unmatched))}."
        )
    corrected = replace(
        waveforms,
        placed=placed,
        corrections=cells.assign(time_ms=times),
        notes=(*waveforms.notes, *notes),
    )
    return corrected.select(~np.isin(np.arange(len(waveforms)), rejected))


def _key(labels: dict[str, object], place: str) -> tuple[str, ...]:
    return tuple(str(label_of(name, cell, place)).casefold() for name, cell in labels.items())
