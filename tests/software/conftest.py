import tempfile
from pathlib import Path

import pytest
from software_support import Protected


@pytest.fixture
def protected(mode):
    # Not tmp_path, which is closed to a server that has changed its user.
    with tempfile.TemporaryDirectory(prefix="minesweeper-") as folder:
        yield Protected(Path(folder), mode)
