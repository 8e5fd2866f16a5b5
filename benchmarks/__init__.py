"""Long measurements of speed and calibration; docs/benchmarks.md holds their results."""
