"""Reads the radiotap pcap files of `qcrx rx --waveform wifi`, by itself and through tshark."""

import shutil
import struct
import subprocess
from dataclasses import dataclass

import pytest

FILE_HEADER_BYTES, RECORD_HEADER_BYTES = 24, 16

needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")


@dataclass(frozen=True)
class Record:
    time_ns: int
    mpdu: bytes


def records(capture):
    magic, link = struct.unpack_from("<I16xI", capture)
    assert (magic, link) == (0xA1B23C4D, 127)
    found, at = [], FILE_HEADER_BYTES
    while at < len(capture):
        seconds, nanoseconds, n_bytes, radiotap_bytes = struct.unpack_from("<III6xH", capture, at)
        at += RECORD_HEADER_BYTES
        found.append(Record(seconds * 10**9 + nanoseconds, capture[at + radiotap_bytes:at + n_bytes]))
        at += n_bytes
    assert at == len(capture)
    return found


def mpdus(capture):
    return [record.mpdu for record in records(capture)]


def joined(captures):
    return captures[0] + b"".join(capture[FILE_HEADER_BYTES:] for capture in captures[1:])


def dissect(capture, *fields):
    """Wireshark's reading of these fields, as a dictionary for each packet. It reads from a pipe."""
    command = ["tshark", "-n", "-r", "-", "-o", "wlan.check_checksum:TRUE", "-T", "fields"]
    output = subprocess.run([*command, *(f"-e{field}" for field in fields)], input=capture, capture_output=True,
                            check=True, timeout=300).stdout.decode()
    return [dict(zip(fields, line.split("\t"))) for line in output.splitlines()]
