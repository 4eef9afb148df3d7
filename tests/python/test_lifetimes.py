"""Threads, closing, signals, fork and exit."""

import copy
import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import qcrx
from links import noisy_llr, random_bits, recording, run_python

SETUP = """
        import os, signal, sys, threading, time
        import numpy as np, qcrx, links
        code = qcrx.Code("wifi-648-1/2")
        decoder = qcrx.Decoder(code, backend="cpu", threads=2)
        noise = np.random.default_rng(1).normal(size=(64, code.n_sent))
"""

def test_threads_may_share_everything():
    code, format = qcrx.Code("wifi-648-1/2"), qcrx.nr.allocate(mcs=5, prbs=4)
    decoder, nr_decoder = qcrx.Decoder(code), qcrx.nr.Decoder()

    def link(seed):
        bits, payloads = random_bits(9, code.k, seed=seed), random_bits(3, format.tb_size, seed=seed)
        assert np.array_equal(decoder.decode(noisy_llr(code.encode(bits), 0.5)).bits, bits)
        assert np.array_equal(nr_decoder.decode(format, noisy_llr(format.encode(payloads))).bits, payloads)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(link, range(60)))

def test_a_decoder_keeps_its_code():
    decoder = qcrx.Decoder(qcrx.Code("wifi-648-1/2"))
    gc.collect()
    assert decoder.decode(np.ones(648)).ok

@pytest.mark.parametrize("make, use", [
    (lambda: qcrx.Decoder("wifi-648-1/2"), lambda decoder: decoder.decode(np.ones(648))),
    (qcrx.nr.Decoder, qcrx.nr.Decoder.status),
    (lambda: qcrx.Receiver(sample_rate=2e6), lambda rx: rx.process(np.ones(1000, complex))),
    (lambda: qcrx.Receiver(sample_rate=2e6), qcrx.Receiver.status),
])
def test_closing_stops_a_thread_that_uses_it(make, use):
    def use_until_closed():
        with pytest.raises(ValueError, match="is closed"):
            while True:
                use(closable)

    with ThreadPoolExecutor(1) as thread, make() as closable:
        user = thread.submit(use_until_closed)
        use(closable)
        closable.close()
    user.result()

def test_what_has_state_is_not_copied():
    for closable in (qcrx.nr.Decoder(), qcrx.Receiver(sample_rate=2e6)):
        with pytest.raises(TypeError, match="cannot be pickled or copied"):
            copy.copy(closable)


def test_the_status_does_not_wait_for_a_call():
    with qcrx.Receiver(sample_rate=2e6) as rx, ThreadPoolExecutor(1) as thread:
        rx.process(recording().samples[:1000])
        with rx._handle:
            assert thread.submit(rx.status).result()["samples"] == 1000

def test_ctrl_c_stops_long_calls():
    """Each call would take far longer than the test allows."""
    assert run_python(SETUP + """
        slow = qcrx.Decoder(code, backend="cpu", threads=1, batch=1, iterations=10000)
        slow._frames_per_cpu_call = 1
        rx = qcrx.Receiver(sample_rate=2e6, format="ci8")
        for call in (lambda: slow.decode(np.tile(noise, (100, 1))),
                     lambda: rx.process(np.broadcast_to(np.int8(0), (1 << 45, 2)))):
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.1)
                call()
            except KeyboardInterrupt:
                print("stopped")
        rx.flush()
        print(links.joined(rx.process(links.recording().raw) + rx.flush()) == links.recording().expected)
    """).split() == ["stopped", "stopped", "True"]

def test_a_signal_handler_may_close_a_receiver_in_mid_call():
    assert "closed" in run_python(SETUP + """
        rx = qcrx.Receiver(sample_rate=2e6, format="ci8")
        signal.signal(signal.SIGALRM, lambda *_: rx.close())
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            rx.process(np.broadcast_to(np.int8(0), (1 << 45, 2)))
        except ValueError as error:
            print(error)
    """)

def test_a_child_uses_what_was_idle_and_is_told_of_the_rest():
    lines = run_python(SETUP + """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        busy, rx = qcrx.Decoder(code, backend="cpu"), qcrx.Receiver(sample_rate=2e6, backend="cpu")
        holder = threading.Thread(target=busy._handle.__enter__)
        holder.start()
        holder.join()
        if os.fork() == 0:
            print(decoder.decode(np.ones(648)).ok)
            for call in (lambda: busy.decode(noise), rx.flush):
                try:
                    call()
                except ValueError as error:
                    print(error)
            sys.exit()
        print(os.wait()[1], decoder.decode(np.ones(648)).ok, rx.flush())
    """).splitlines()
    assert (lines[0], lines[3]) == ("True", "0 True []")
    assert "another thread was using the decoder" in lines[1] and "does not survive fork" in lines[2]

def test_what_is_still_open_is_destroyed_at_exit():
    assert run_python("""
        from qcrx._handle import Handle
        handle = Handle("thing", 7, print)
    """) == "7"


def test_exit_is_quiet_with_everything_open_and_a_daemon_at_work():
    assert run_python(SETUP + """
        rx, nr_decoder = qcrx.Receiver(sample_rate=2e6), qcrx.nr.Decoder()
        rx.process(links.recording().samples)
        has_decoded = threading.Event()
        def work():
            while True:
                decoder.decode(noise[:1], iterations=1)
                has_decoded.set()
        threading.Thread(target=work, daemon=True).start()
        has_decoded.wait()
        print(sorted({"scipy", "torch", "gnuradio"} & set(sys.modules)))
    """) == "[]"
