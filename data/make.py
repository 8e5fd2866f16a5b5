"""Write the simulated studies in this folder, and the README's figure of one of them."""

from pathlib import Path

from bayes_erg import compare, figure, simulate_cohort, simulate_perfusion, simulate_study
from bayes_erg.drawing.style import to_svg

HERE = Path(__file__).parent

table = simulate_study(seed=1).to_frame().round({"time_ms": 3, "amplitude_uv": 3})
table.to_csv(HERE / "simulated_study.csv", index=False)
scores, directions = simulate_cohort(seed=1)
scores.round(2).to_csv(HERE / "simulated_scores.csv", index=False)
directions.round(1).to_csv(HERE / "simulated_directions.csv", index=False)
simulate_perfusion(seed=1).round(3).to_csv(HERE / "simulated_perfusion.csv", index=False)

result = compare(table, covariates=["age", "sex"], eyes=["both"], sensitivity=False, seed=1)
(HERE.parent / "docs/difference.svg").write_bytes(to_svg(figure(result, "difference")))
