"""Frames and recordings that several tests use."""

import json
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import numpy as np

VECTORS = Path(__file__).resolve().parents[2] / "testvectors"


def random_bits(*shape, seed=1):
    return np.random.default_rng(seed).integers(0, 2, shape)


def noisy_llr(sent, sigma=0.6, seed=2):
    """BPSK through white noise."""
    return 2 / sigma**2 * (1 - 2 * sent + np.random.default_rng(seed).normal(0, sigma, sent.shape))


def run_python(script):
    """Runs in a fresh interpreter, which must succeed in silence on stderr. Returns what it printed."""
    result = subprocess.run([sys.executable, "-c", textwrap.dedent(script)], capture_output=True, text=True,
                            timeout=300, check=False, cwd=Path(__file__).parent)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


@dataclass(frozen=True)
class Recording:
    format: str
    raw: bytes
    expected: bytes

    @property
    def samples(self):
        """Of a recording in ci8."""
        return (np.frombuffer(self.raw, np.int8) / 128).astype(np.float32).view(np.complex64)


def recording(name="dvbs2/qpsk-1_2"):
    """A test vector at 2 MS/s. Those of DVB-S2 are from GNU Radio's transmitter."""
    meta, raw, expected = ((VECTORS / f"{name}.{end}").read_bytes() for end in ("sigmf-meta", "sigmf-data", "expected"))
    return Recording(json.loads(meta)["global"]["core:datatype"], raw, expected)


def joined(packets):
    return b"".join(packet.data for packet in packets)
