from pathlib import Path

import numpy as np
import pytest

import bayes_erg
from bayes_erg import Cohort
from bayes_erg.core.jobs import Job

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
CASES = Path(__file__).with_name("cases")


def bytes_below(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs other people's data in ../shared/data, which is not in the repository")
    return SHARED


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def job():
    with Job() as running:
        yield running


@pytest.fixture(scope="session")
def study():
    """Two groups, both eyes, one flash, and a difference of 8 µV at 95 ms."""
    cohorts = {
        "Control": Cohort(16, 0.1),
        "Patient": Cohort(12, 0.9, effect=bayes_erg.bump(8, 95, 35)),
    }
    return bayes_erg.simulate_study(cohorts, flashes=(1.2,), seed=3)


@pytest.fixture(scope="session")
def calibrated(study):
    return bayes_erg.compare(study, seed=1, threshold_uv=2, progress=False)


@pytest.fixture(scope="session")
def published(study):
    return bayes_erg.compare(study, model="published", points=40, seed=1, progress=False)
