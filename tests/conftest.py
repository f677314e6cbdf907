from pathlib import Path

import pytest
from hypothesis import settings

from enroll_tool.face_models import ensure_models

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def models():
    return ensure_models()


@pytest.fixture(scope="session")
def corpora():
    folder = Path(__file__).parents[2] / "shared" / "corpora"
    if not folder.is_dir():
        pytest.skip("the corpora are not beside this checkout")
    return folder
