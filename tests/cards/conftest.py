from tests.hil.conftest import clips, roster  # noqa: F401 (fixtures)
