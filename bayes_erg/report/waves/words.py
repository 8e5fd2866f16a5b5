"""What the report of wave directions says and shows."""

from bayes_erg.report.render import Figures
from bayes_erg.report.waves.figures import direction_field, directionality
from bayes_erg.results.result import Result


def figures(result: Result) -> Figures:
    """The figures, by file name."""
    return {"field": direction_field, "directionality": directionality}


def headline(result: Result) -> str:
    """The result in a sentence or two."""
    summary = result.summary
    if summary["propagation_found"] is False:
        return "No propagation was found: the waves keep no steadier a direction than noise would."
    heading = f"towards {summary['mean_direction_deg']:.0f}° on average"
    speed, lower, upper = (
        summary.get(f"{name}_mm_s") for name in ("median_speed", "speed_lower", "speed_upper")
    )
    limits = f"{_speed(lower)} to {_speed(upper)}" if lower and upper else ""
    if speed:
        heading += f", at a phase speed of {_speed(speed)} mm/s" + f" ({limits})" * bool(limits)
    elif limits:
        heading += f", at a phase speed somewhere from {limits} mm/s"
    text = f"Waves travel {heading}."
    if summary["propagation_found"] is None:
        text = f"The phase moves {heading}, but the record is too short to test that against noise."
    if summary["median_directionality"] < 0.8:
        text += (
            f" Directionality is low ({summary['median_directionality']:.2f}; a plane wave has "
            "1): the front is curved, or noisy, so read the direction field and not only its mean."
        )
    return text


def _speed(mm_s: float) -> str:
    decimals = 2 if mm_s < 10 else 1 if mm_s < 100 else 0
    return f"{mm_s:.{decimals}f}"
