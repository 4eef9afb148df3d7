#!/usr/bin/env python3
"""Measure the frame error rates of three Wi-Fi codes, and plot them: waterfall.py [FILE.png] [FRAME ERRORS]"""

import sys

import qcrx
from matplotlib.figure import Figure

CODES = ["wifi-648-1/2", "wifi-1296-1/2", "wifi-1944-1/2"]


def main(path: str = "waterfall.png", frame_errors: str = "50") -> None:
    points = qcrx.ber(CODES, ebn0="0.5:1.75:0.25", frame_errors=int(frame_errors), seed=1)

    figure = Figure()
    axes = figure.subplots()
    for code in CODES:
        curve = [point for point in points if point["code"] == code]
        ebn0, fer, low, high = ([point[key] for point in curve] for key in ("ebn0_db", "fer", "fer_low", "fer_high"))
        axes.semilogy(ebn0, fer, "o-", label=code)
        axes.fill_between(ebn0, low, high, alpha=0.2)  # 95% intervals
    axes.set(xlabel="Eb/N0 (dB)", ylabel="Frame error rate")
    axes.grid(which="both", alpha=0.3)
    axes.legend()
    figure.savefig(path)
    print(f"{path}: {sum(point['frames'] for point in points)} frames on {points[0]['device']}")


if __name__ == "__main__":
    main(*sys.argv[1:])
