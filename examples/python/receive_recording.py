#!/usr/bin/env python3
"""Receives a SigMF recording of DVB-S2, and writes its transport stream.

    python3 receive_recording.py testvectors/dvbs2/qpsk-1_2.sigmf-meta out.ts
"""

import argparse
import json
import sys
from pathlib import Path

import qcrx

CHUNK_SAMPLES = 1 << 16

parser = argparse.ArgumentParser(description="Receives a SigMF recording of DVB-S2.")
parser.add_argument("recording", type=Path, help="its .sigmf-meta or .sigmf-data file")
parser.add_argument("output", type=Path)
arguments = parser.parse_args()

meta = json.loads(arguments.recording.with_suffix(".sigmf-meta").read_text())["global"]
with (
    qcrx.Receiver(sample_rate=meta["core:sample_rate"], format=meta["core:datatype"]) as rx,
    arguments.recording.with_suffix(".sigmf-data").open("rb") as samples,
    arguments.output.open("wb") as output,
):
    while chunk := samples.read(CHUNK_SAMPLES * rx.sample_bytes):
        output.writelines(packet.data for packet in rx.process(chunk))
    output.writelines(packet.data for packet in rx.flush())
    status = rx.status()

if status["packets"] == 0:
    sys.exit(f"No packets: {status['reason'] or 'no carrier was found'}")
print(f"{status['mode']} at {status['esn0_db']:.1f} dB: {status['packets']} packets from {status['frames']} frames")
