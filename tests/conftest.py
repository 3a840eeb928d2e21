import os
from pathlib import Path

import pytest
from hypothesis import settings

import pymc_crf as crf

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("PYMC_CRF_DATA")
    if not folder:
        pytest.skip("PYMC_CRF_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def zosterops_fit():
    return crf.fit(crf.datasets.simulate_zosterops(), random_seed=1, progressbar=False)
