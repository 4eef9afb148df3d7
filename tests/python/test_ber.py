"""qcrx.ber, alone and on executors."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
import qcrx
from qcrx._ber import _plan, _worker

CODE = "ccsds-tc-128"
QUICK = {"backend": "cpu", "iterations": 10, "frame_errors": 30, "max_frames": 3000, "seed": 3}
STUDY = {**QUICK, "ebn0": [2, 3, 4], "algorithm": ["min-sum", "spa"]}


def counts(points):
    return [(point["frames"], point["frame_errors"], point["bit_errors"]) for point in points]


def folder_bytes(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_points_are_those_of_the_command(root):
    program = root / "build" / "qcrx"
    if not program.exists():
        pytest.skip("the qcrx program is not built")
    flags = ("--backend cpu --iterations 10 --frame-errors 30 --max-frames 3000 --seed 3 "
             "--esn0 2:3:0.5 --modulation qpsk,8psk --scale 0.8")
    printed = subprocess.check_output([program, "ber", "--code", f"{CODE},nr-bg2-4", *flags.split(), "--json"])
    points = qcrx.ber([CODE, "nr-bg2-4"], esn0=np.arange(2, 3.1, 0.5), modulation=("qpsk", "8psk"), scale=0.8, **QUICK)
    assert points == [json.loads(line) for line in printed.splitlines()]
    assert len(points) == 12


def test_a_code_may_be_a_name_an_object_a_file_or_a_matrix(tmp_path):
    matrix = qcrx.Code(CODE).matrix()
    np.savetxt(tmp_path / "h,1.txt", matrix, "%d")
    points = qcrx.ber([matrix, tmp_path / "h,1.txt", qcrx.Code(matrix)], ebn0=2, **QUICK)
    assert counts(points) == 3 * counts(qcrx.ber(matrix.tolist(), ebn0=2, **QUICK))
    assert [point["curve"] for point in points] == [0, 1, 2]
    shape = {"rows": 10, "k_info": 72}
    assert qcrx.ber(qcrx.Code("nr-bg2-8", **shape), [1], **QUICK) == qcrx.ber("nr-bg2-8", [1], **shape, **QUICK)


@pytest.mark.parametrize(("code", "options", "words"), [
    (CODE, {}, "`ebn0` or `esn0` is required"),
    (CODE, {"ebn0": []}, "empty"),
    (CODE, {"ebn0": [1, float("nan")]}, "ebn0"),
    (CODE, {"ebn0": 1, "max_frames": -1}, "max_frames"),
    (CODE, {"ebn0": 1, "iterations": 2.5}, "iterations"),
    (CODE, {"ebn0": 1, "rows": 5}, "`rows`"),
    ("turbo", {"ebn0": 1}, "turbo"),
    ([], {"ebn0": 1}, "empty"),
    (None, {"ebn0": 1}, "`code`"),
])
def test_a_bad_argument_is_named(code, options, words):
    with pytest.raises(ValueError, match=words):
        qcrx.ber(code, backend="cpu", **options)


@pytest.mark.parametrize(("code", "options", "words"), [
    (CODE, {"frame_error": 5}, "did you mean 'frame_errors'"),
    (CODE, {"executor": 4}, "Executor, not int"),
    (print, {}, "a name, a path or a matrix"),
])
def test_a_wrong_type_or_keyword_is_a_type_error(code, options, words):
    with pytest.raises(TypeError, match=words):
        qcrx.ber(code, ebn0=1, **options)


@pytest.mark.parametrize("make_executor", [
    lambda: ThreadPoolExecutor(3),
    lambda: ProcessPoolExecutor(2, multiprocessing.get_context("fork")),
    lambda: ProcessPoolExecutor(2, multiprocessing.get_context("spawn")),
], ids=["threads", "fork", "spawn"])
def test_an_executor_gives_the_counts_and_the_failed_frames_of_one_process(make_executor, tmp_path):
    codes = [CODE, qcrx.Code("nr-bg2-4").matrix()]
    with make_executor() as executor:
        points = qcrx.ber(codes, executor=executor, failed_frames=tmp_path / "shared", **STUDY)
        with pytest.raises(ValueError, match="turbo"):
            qcrx.ber("turbo", executor=executor, **STUDY)
        assert qcrx.ber(CODE, 1, executor=executor, **QUICK) == qcrx.ber(CODE, 1, **QUICK)
    assert points == qcrx.ber(codes, failed_frames=tmp_path / "alone", **STUDY)
    assert folder_bytes(tmp_path / "shared") == folder_bytes(tmp_path / "alone")


@pytest.mark.skipif(qcrx.device_count() == 0, reason="there is no GPU")
@pytest.mark.parametrize("make_executor", [
    lambda: ThreadPoolExecutor(3),
    lambda: ProcessPoolExecutor(2, multiprocessing.get_context("spawn")),
], ids=["threads", "spawn"])
def test_workers_on_a_gpu_give_the_counts_and_the_failed_frames_of_one(make_executor, tmp_path):
    study = {**STUDY, "backend": "cuda", "frame_errors": 300, "max_frames": 10**6}
    alone = qcrx.ber(CODE, failed_frames=tmp_path / "alone", **study)
    assert all(point["backend"] == "cuda" and point["frame_errors"] == 300 for point in alone)
    with make_executor() as executor:
        assert qcrx.ber(CODE, executor=executor, devices="all", failed_frames=tmp_path / "shared", **study) == alone
    assert folder_bytes(tmp_path / "shared") == folder_bytes(tmp_path / "alone")


def test_workers_last_a_sweep_and_number_themselves_for_the_devices(monkeypatch):
    made = []

    class WatchedWorker(_worker._Worker):
        def __init__(self, job):
            super().__init__(job)
            made.append(self)

    alone = qcrx.ber(CODE, **STUDY)
    monkeypatch.setattr(_worker, "_Worker", WatchedWorker)
    assert qcrx.ber(CODE, devices=[0, 0, 0], **STUDY) == alone
    assert sorted(worker.index for worker in made) in ([0], [0, 1], [0, 1, 2])
    job = _worker.Job(qcrx.__version__, str(os.getpid()), _plan.make_recipe(CODE, {"devices": 0, "ebn0": 1}), 1)
    assert [worker.index for worker in [WatchedWorker(job), WatchedWorker(job)]] == [0, 1]


def test_ctrl_c_stops_a_sweep_which_then_goes_on_from_its_checkpoint(tmp_path):
    options = {"backend": "cpu", "iterations": 10, "ebn0": 3, "frame_errors": 0}
    # A shell's background job starts with SIGINT ignored. The alarm ends a sweep that would not stop.
    script = ("import qcrx, signal; signal.signal(signal.SIGINT, signal.default_int_handler); signal.alarm(120);"
              f"qcrx.ber({CODE!r}, max_frames=1e15, checkpoint='ckpt', **{options},"
              "progress=lambda point: print(point['frames'], flush=True))")
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        told = [process.stdout.readline()]
        process.send_signal(signal.SIGINT)
        told += process.stdout.readlines()
        assert "KeyboardInterrupt" in process.stderr.read()
    with pytest.raises(ValueError, match="higher `max_frames`") as refusal:
        qcrx.ber(CODE, max_frames=1, checkpoint=tmp_path / "ckpt", **options)
    n_saved = int(str(refusal.value).split()[-3])
    assert n_saved >= int(told[0])
    options["max_frames"] = n_saved + 100
    assert qcrx.ber(CODE, checkpoint=tmp_path / "ckpt", **options) == qcrx.ber(CODE, **options)


def test_progress_hears_of_every_point():
    heard = []
    points = qcrx.ber(CODE, progress=heard.append, **STUDY)
    assert [point for point in heard if point["complete"]] == points
    assert len(heard) > len(points)


def test_a_dask_cluster_gives_the_counts_of_one_process_even_if_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    study = {**QUICK, "ebn0": [3, 4], "frame_errors": 300, "max_frames": 10**6}
    alone = qcrx.ber(CODE, **study)
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None,
                                  local_directory=str(tmp_path)) as cluster, distributed.Client(cluster) as client:
        assert qcrx.ber(CODE, executor=client.get_executor(), **study) == alone
        with pytest.raises(TypeError, match="get_executor"):
            qcrx.ber(CODE, executor=client, **study)

        victim = next(iter(cluster.workers.values()))
        address, pid = victim.worker_address, victim.pid
        held_tasks = []

        def kill_once_it_holds_a_task():
            """One that it must run, or whose result it has not handed over."""
            while not (held_tasks or finished.wait(0.01)):
                held_tasks.extend([*client.processing()[address], *client.has_what()[address]])
            os.kill(pid, signal.SIGKILL)

        def freeze_in_the_last_point(point):
            if point["point"] == 1 and not killer.ident:
                os.kill(pid, signal.SIGSTOP)
                killer.start()

        killer, finished = threading.Thread(target=kill_once_it_holds_a_task), threading.Event()
        try:
            assert qcrx.ber(CODE, executor=client.get_executor(), progress=freeze_in_the_last_point, **study) == alone
        finally:
            finished.set()
            killer.join()
        assert held_tasks


def test_the_waterfall_example(root, tmp_path):
    pytest.importorskip("matplotlib")
    script = root / "examples/python/waterfall.py"
    assert b"frames on" in subprocess.check_output([sys.executable, script, tmp_path / "out.svg", "1"])
    assert "wifi-1296-1/2" in (tmp_path / "out.svg").read_text()
