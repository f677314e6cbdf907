from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

from enroll_tool.face_models import DLIB_FILE, ensure_face_network, ensure_models

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_sessionstart():
    """The face network comes from a package that holds the same bytes, so no test downloads it."""
    package = Path(find_spec("face_recognition_models").origin).parent
    ensure_face_network(source=package / "models" / DLIB_FILE)


@pytest.fixture(scope="session", autouse=True)
def state_home(tmp_path_factory):
    """`site backup` notes its time in the user's state folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def models():
    return ensure_models()


@pytest.fixture(scope="session")
def corpora():
    folder = Path(__file__).parents[2] / "shared" / "corpora"
    if not folder.is_dir():
        pytest.skip("the corpora are not beside this checkout")
    return folder
