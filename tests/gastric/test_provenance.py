"""Each analysis outside the ERG records its settings, and a hash of its data alone."""

import inspect
import json

import pytest

import bayes_erg
from bayes_erg import grid_positions, simulate_array, simulate_cohort, simulate_trial

SAMPLES, EVENTS = simulate_trial(minutes=(4, 5, 5), paddles=1, contacts=1, rate_hz=10, seed=1)
SCORES, DIRECTIONS = simulate_cohort(seed=1)
GRID = grid_positions(3)
QUIET = {"seed": 1, "progress": False, "cores": 1}
# For each function: its first argument, the column of that to change, and its options.
CALLS = {
    "fit_angles": (
        DIRECTIONS,
        "angle_deg",
        {"column": "angle_deg", "unit": "degrees", "method": "em", "components": 1, **QUIET},
    ),
    "wave_directions": (
        simulate_array(positions=GRID, minutes=10, rate_hz=1, seed=1),
        "e9",
        {"positions": GRID, "rate_hz": 1, "window_s": (0, 500), "seed": 1},
    ),
    "fit_symptoms": (
        SCORES.iloc[::3],
        "score",
        {"directions": DIRECTIONS, "method": "published", "exclude": ["G31"], **QUIET},
    ),
    "gastric_rhythm": (SAMPLES, "p1c1", {"rate_hz": 10, "species": "ferret", "seed": 1}),
    "classify_states": (SAMPLES, "p1c1", {"events": EVENTS, "rate_hz": 10, "nulls": 2, **QUIET}),
    "pulse_rates": (SAMPLES.head(600), "p1c1", {"rate_hz": 10}),
    "fit_experts": (
        bayes_erg.simulate_perfusion(seed=1),
        "ktrans",
        {"formula": "ktrans ~ visit", "classes": 2, "method": "em", "label": "response", **QUIET},
    ),
}
NOT_SETTINGS = {"positions", "events", "directions", "recordings", *QUIET}


@pytest.mark.parametrize("name", CALLS)
def test_the_hash_follows_the_data_and_not_the_files_name(name, tmp_path):
    function, (table, column, options) = getattr(bayes_erg, name), CALLS[name]
    changed = table.copy()
    changed.loc[table.index[-1], column] += 0.01
    results = []
    for file, rows in {"Smith": table, "Jones": table, "Brown": changed}.items():
        rows.to_csv(tmp_path / f"{file}.csv", index=False)
        results.append(function(tmp_path / f"{file}.csv", **options))
    first, renamed, other = (result.provenance for result in results)
    assert first["data_sha256"] == renamed["data_sha256"] != other["data_sha256"]
    assert "Smith" not in json.dumps(first)
    assert set(list(inspect.signature(function).parameters)[1:]) - NOT_SETTINGS <= set(
        first["settings"]
    )
    assert set(results[0].tables) <= set(type(results[0]).__annotations__)


@pytest.mark.parametrize(
    ("name", "option", "table"),
    [
        ("wave_directions", "positions", GRID.assign(x_mm=GRID.x_mm * 1.1)),
        ("classify_states", "events", EVENTS.assign(time_s=EVENTS.time_s - [0, 1])),
        ("fit_symptoms", "directions", DIRECTIONS.assign(angle_deg=DIRECTIONS.angle_deg + 1)),
    ],
)
def test_the_hash_covers_the_second_table(name, option, table):
    function, (first, _, options) = getattr(bayes_erg, name), CALLS[name]
    one, other = (function(first, **options | more).provenance for more in ({}, {option: table}))
    assert one["data_sha256"] != other["data_sha256"]
