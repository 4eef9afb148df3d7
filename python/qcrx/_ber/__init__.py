"""Error rates by Monte Carlo simulation. The C sweep deals the frames and says when to stop; this moves its tasks."""

import uuid
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from typing import Any

from .._library import VERSION
from ._plan import CodeSource, Plan, count_cores, make_recipe
from ._sweep import Point, Sweep
from ._worker import Job, Report, run_range

Progress = Callable[[Point], object]


def ber(
    code: "CodeSource | Sequence[CodeSource] | None" = None,
    ebn0: Any = None,
    *,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> list[Point]:
    """Measures error rates as `qcrx ber` does, and returns a dict with its JSON keys for each point of each curve.

        qcrx.ber("wifi-1944-1/2", ebn0=[1, 1.5], frame_errors=100, seed=1)
        qcrx.ber([code, H], esn0=range(4, 8), modulation="16qam", algorithm=["min-sum", "spa"], executor=pool)

    The counts depend on the settings and the back end alone, and not on the executor or its workers.

    Args:
        code: A `Code`, or whatever makes one: a name, a path or a matrix. A list of them gives a curve each.
            None with `mcs` and `prbs`, which measure 5G NR transport blocks.
        ebn0: The points, in dB: a number, a sequence, or "START:STOP:STEP". Or give `esn0`.
        executor: Any `concurrent.futures` executor, to run the frames on its workers. Each then decodes on one
            thread unless `threads` is given, and on its first GPU unless `devices` shares a host's GPUs out.
        progress: Called often with the point that is being measured, and with each point once it is "complete".
        options: The command's other options, such as frame_errors, max_frames, seed, modulation, channel,
            iterations, backend, devices, checkpoint and failed_frames. A sequence of values for an option of the
            code, the link or the decoder gives a curve for each.
    """
    _check_executor(executor)
    recipe = make_recipe(code, {"ebn0": ebn0, **options})
    plan = Plan(recipe)
    sweep_id = uuid.uuid4().hex
    with Sweep(plan) as sweep:
        if executor is not None:
            return _drive(sweep, Job(VERSION, sweep_id, recipe, n_threads=1), executor, None, progress)
        n_workers = plan.count_workers()
        job = Job(VERSION, sweep_id, recipe, n_threads=max(count_cores() // n_workers, 1))
        with ThreadPoolExecutor(n_workers, "qcrx-ber") as threads:
            return _drive(sweep, job, threads, n_workers, progress)


def _check_executor(executor: object) -> None:
    """A Dask client can submit too, but its futures are not those of concurrent.futures."""
    if hasattr(executor, "get_executor"):
        raise TypeError(f"executor is a {type(executor).__name__}; pass what its get_executor() returns")
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}")


def _drive(sweep: Sweep, job: Job, executor: Executor, n_workers: int | None, progress: Progress | None) -> list[Point]:
    """The loop of src/measure/ber/sweep.h.

    An executor does not say how many workers it has. So two tasks are kept out for each one that has answered, and
    two more, which find the others.
    """
    points: list[Point] = []
    tasks: set[Future[Report]] = set()
    workers: set[str] = set()
    try:
        while not sweep.is_done():
            max_tasks = n_workers or 2 * len(workers) + 2
            while len(tasks) < max_tasks and (frames := sweep.deal(n_workers or max(len(workers), 2))):
                tasks.add(executor.submit(run_range, job, frames))
            finished, tasks = wait(tasks, return_when=FIRST_COMPLETED)
            for task in finished:
                worker, report = task.result()
                workers.add(worker)
                sweep.accept(report)
            new_points = sweep.take_finished_points()
            points += new_points
            if progress:
                for point in new_points + sweep.unfinished_point():
                    progress(point)
    finally:
        for task in tasks:
            task.cancel()
        sweep.save()
    if warning := sweep.warning():
        warnings.warn(warning, RuntimeWarning, stacklevel=3)
    return points
