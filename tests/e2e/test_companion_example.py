"""examples/radio_to_qcrx.grc, compiled by GNU Radio Companion, with a recording in the radio's place."""

import os
import runpy
import subprocess
from unittest import mock


def test_the_flowgraph_feeds_the_receiver(qcrx, gnuradio, make_signal, root, free_port, tmp_path):
    from gnuradio import blocks

    subprocess.run(["grcc", "-o", tmp_path, root / "examples" / "radio_to_qcrx.grc"], check=True,
                   env=os.environ | {"HOME": str(tmp_path)})
    signal = make_signal("--modcod", "qpsk-1/2", "--frame", "short", "--pilots", "--frames", 20, "--esn0", 10)

    class Radio(gnuradio.hier_block2):
        def __init__(self, *_):
            super().__init__("radio", gnuradio.io_signature(0, 0, 0), gnuradio.io_signature(1, 1, 8))
            self.connect(blocks.file_source(8, str(signal.data), True), blocks.throttle(8, 500e3), self)
            self.set_sample_rate = self.set_frequency = self.set_frequency_correction = mock.Mock()
            self.set_gain = self.set_gain_mode = self.set_dc_offset_mode = self.write_setting = mock.Mock()
            self.get_setting_info = list

    address = f"127.0.0.1:{free_port()}"
    with mock.patch("gnuradio.soapy.source", Radio):
        graph = runpy.run_path(str(tmp_path / "radio_to_qcrx.py"))["radio_to_qcrx"](address=f"tcp://{address}")
    receiver = qcrx.start("rx", "--input", f"zmq+sub://{address}?tags", "--sample-rate", "2M", "--output", "-")
    graph.start()
    try:
        received = receiver.stdout.read(20 * 188)
    finally:
        graph.stop()
        graph.wait()
    sent = signal.ts.read_bytes()
    assert len(received) == 20 * 188
    assert all(received[start:start + 188] in sent for start in range(0, len(received), 188))
