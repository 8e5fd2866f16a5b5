"""Run every benchmark in turn, each in a process of its own. This takes about four hours."""

import subprocess
import sys

RUNS = """
commands; functions; reading; resampling; published_speed; experts_speed; oscillations;
waves; gastric; measures; flash_series; experts_calibration; sbc; published_checks seeds;
published_checks null; covariance; calibration; designs 6 12; designs draws; power planted;
power diseases; power blinks; power refund; comparison_speed; pulse; reference
"""

failed = []
for name, *arguments in map(str.split, RUNS.split(";")):
    print("#", name, *arguments, flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments]).returncode:
        failed.append(name)
sys.exit(f"These did not finish: {', '.join(failed)}" if failed else 0)
