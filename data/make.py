"""Write the simulated study in this folder."""

from pathlib import Path

from bayes_erg import simulate_study

table = simulate_study(seed=1).to_frame().round({"time_ms": 3, "amplitude_uv": 3})
table.to_csv(Path(__file__).with_name("simulated_study.csv"), index=False)
