"""Fixtures shared by the tests of the Python package. They use the one in build/python, or in $QCRX_PYTHON."""

import faulthandler
import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TIMEOUT_S = 600  # Only against a hang: no test depends on speed.

package_folder = os.path.abspath(os.environ.get("QCRX_PYTHON", ROOT / "build" / "python"))
sys.path.insert(0, package_folder)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [package_folder, os.environ.get("PYTHONPATH")]))


@pytest.fixture(autouse=True)
def never_hangs():
    """Ends the run if a test blocks, even inside a library."""
    faulthandler.dump_traceback_later(TIMEOUT_S, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()


@pytest.fixture(scope="session")
def root():
    """The top of the source tree."""
    return ROOT


@pytest.fixture(scope="session")
def reference():
    """The folder of third-party reference files."""
    if not os.environ.get("QCRX_REFERENCE"):
        pytest.skip("QCRX_REFERENCE is not set")
    return Path(os.environ["QCRX_REFERENCE"]).resolve()
