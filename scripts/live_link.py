"""What the speed scripts share: a looped DVB-S2 carrier, a qcrx rx whose packets are checked, and the cards' memory."""

import bisect
import contextlib
import fcntl
import json
import math
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

QCRX = os.environ.get("QCRX", str(Path(__file__).resolve().parents[1] / "build" / "qcrx"))
PACKET_BYTES = 188
LOOP_FRAMES = PACKET_BYTES  # So that every frame is full, and the loop holds whole packets.
SAMPLE_BYTES = {"ci8": 2, "ci16": 4, "cf32": 8}
RUN_ON_S = 0.2  # The carrier outlasts what is timed, as a frame's packets wait for the samples after it.
PIPE_BYTES = 1 << 20
CARD_MEMORY_QUERY = ["nvidia-smi", "--query-gpu=index,memory.used", "--format=csv,noheader,nounits"]


@dataclass(frozen=True)
class Carrier:
    modcod: str
    esn0_db: float
    symbol_rate_hz: float
    samples_per_symbol: float
    format: str

    @property
    def sample_rate_hz(self) -> float:
        return self.samples_per_symbol * self.symbol_rate_hz

    @property
    def flags(self) -> list[str]:
        return [f"--symbol-rate={self.symbol_rate_hz}", f"--sample-rate={self.sample_rate_hz}",
                f"--format={self.format}"]


@dataclass(frozen=True)
class Loop:
    samples: Path
    packets: bytes
    seconds: float


def make_loop(folder: Path, carrier: Carrier) -> Loop:
    samples, sent = folder / f"loop.{carrier.format}", folder / "loop.ts"
    made = subprocess.run([QCRX, "tx", *carrier.flags, f"--modcod={carrier.modcod}", f"--esn0={carrier.esn0_db}",
                           f"--frames={LOOP_FRAMES}", "--rolloff=0.2", "--cfo=0.01", "--sco=20", "--seamless",
                           f"--output={samples}", f"--sent={sent}"], check=False)
    if made.returncode != 0:
        sys.exit(made.returncode)
    n_samples = samples.stat().st_size // SAMPLE_BYTES[carrier.format]
    return Loop(samples, sent.read_bytes(), n_samples / carrier.sample_rate_hz)


@dataclass
class Receiver:
    process: "subprocess.Popen[bytes]"
    port: int
    summary: Path
    is_right: bool = True  # Every byte so far.
    n_bytes: int = 0
    arrivals: list[tuple[int, float]] = field(default_factory=list)  # How many bytes had come, and by when.

    def listen(self, loop: Loop) -> None:
        """Reads the packets to their end."""
        assert self.process.stdout
        descriptor, buffer = self.process.stdout.fileno(), memoryview(bytearray(len(loop.packets)))
        while n_read := os.readv(descriptor, [buffer[:len(buffer) - self.n_bytes % len(buffer)]]):
            self.arrivals.append((self.n_bytes + n_read, time.monotonic()))
            self.is_right &= loop.packets.startswith(buffer[:n_read], self.n_bytes % len(buffer))
            self.n_bytes += n_read

    def arrival_s(self, n_bytes: int) -> float:
        """When so many bytes had come; infinity if they never did."""
        index = bisect.bisect_left(self.arrivals, (n_bytes, -math.inf))
        return self.arrivals[index][1] if index < len(self.arrivals) else math.inf

    def finish(self) -> dict[str, Any]:
        """Waits for the end, and returns rx's totals, its CPU time and its peak memory."""
        _, status, usage = os.wait4(self.process.pid, 0)
        if status != 0:
            sys.exit(f"qcrx rx ended with status {os.waitstatus_to_exitcode(status)}")
        return {**json.loads(self.summary.read_text()), "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 2),
                "peak_mb": round(usage.ru_maxrss * 1024e-6)}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def receiving(folder: Path, carrier: Carrier, rx_options: list[str]) -> Iterator[Receiver]:
    """A receiver that has started, and waits for a ZeroMQ PUSH socket to connect to its port on loopback."""
    port, summary = free_port(), folder / "summary.json"
    with subprocess.Popen([QCRX, "rx", f"--input=zmq+pull://127.0.0.1:{port}?bind", "--output=-", *carrier.flags,
                           "--idle-exit=1", f"--summary={summary}", *rx_options], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            with contextlib.suppress(OSError):
                fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
            while not summary.exists():  # It opens its outputs last.
                if process.poll() is not None:
                    sys.exit(process.returncode)
                time.sleep(0.02)
            yield Receiver(process, port, summary)
        finally:
            process.kill()


@contextlib.contextmanager
def watching_cards() -> Iterator[dict[str, list[int]]]:
    """Each card's used memory in MiB, at the start and then every second. Empty without nvidia-smi."""
    used_mib: dict[str, list[int]] = {}
    has_ended = threading.Event()

    def look() -> None:
        report = subprocess.run(CARD_MEMORY_QUERY, capture_output=True, text=True, check=False).stdout
        for index, mib in re.findall(r"^(\d+), (\d+)$", report, re.MULTILINE):
            used_mib.setdefault(index, []).append(int(mib))

    def watch() -> None:
        while used_mib and not has_ended.wait(1):
            look()

    if shutil.which(CARD_MEMORY_QUERY[0]):
        look()
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield used_mib
    finally:
        has_ended.set()
        watcher.join()


def rounded(value: float, n_decimals: int) -> float | None:
    """For JSON, which has no infinity."""
    return round(value, n_decimals) if math.isfinite(value) else None
