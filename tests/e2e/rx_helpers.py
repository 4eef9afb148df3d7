"""For tests that drive a running receiver."""

import json
import os
import select
import time
from pathlib import Path

VECTORS = Path(__file__).resolve().parents[2] / "testvectors"
PATIENCE_S = 120  # Only against a hang.


class Vector:
    """One of the recordings in testvectors/."""

    def __init__(self, name):
        self.meta = VECTORS / f"{name}.sigmf-meta"
        self.samples = (VECTORS / f"{name}.sigmf-data").read_bytes()
        self.expected = (VECTORS / f"{name}.expected").read_bytes()
        facts = json.loads(self.meta.read_text())["global"]
        self.flags = ["--format", facts["core:datatype"], "--sample-rate", facts["core:sample_rate"],
                      "--symbol-rate", facts["dvbs2:symbol_rate"], "--rolloff", facts["dvbs2:rolloff"]]


def wait_for(condition):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def read_exactly(stream, n_bytes):
    """From a pipe that nothing has read through its buffer."""
    data = b""
    while len(data) < n_bytes:
        assert select.select([stream], [], [], PATIENCE_S)[0], f"only {len(data)} of {n_bytes} bytes came"
        more = os.read(stream.fileno(), n_bytes - len(data))
        assert more, f"the stream ended after {len(data)} of {n_bytes} bytes"
        data += more
    return data


def statuses(stream):
    """The lines of --status, which come every second."""
    for _ in range(PATIENCE_S):
        yield json.loads(stream.readline())
    raise AssertionError("the awaited status never came")


def status_when(stream, condition):
    return next(filter(condition, statuses(stream)))
