"""Owns a C object that serves one thread at a time."""

import atexit
import os
import threading
import weakref
from collections.abc import Callable


class Handle:
    """`with handle as address:` gives the object to one thread, and raises ValueError once it is closed.

    The object is destroyed by close(), with the handle, or at exit. `needs` is kept alive until then.
    """

    def __init__(self, noun: str, address: int | None, destroy: Callable[[int], None], needs: object = None) -> None:
        assert address
        self._noun = noun
        self._address = address
        self._refusal = ""
        self._lock = threading.Lock()
        self._finalizer = weakref.finalize(self, lambda _needs: destroy(address), needs)
        self._finalizer.atexit = False  # It would not wait for a daemon thread's call.
        _handles.add(self)

    def __enter__(self) -> int:
        self._lock.acquire()
        if self._refusal:
            self._lock.release()
            raise ValueError(self._refusal)
        return self._address

    def __exit__(self, *exception: object) -> None:
        self._lock.release()

    def close(self) -> None:
        """Waits for the call that is running, if there is one."""
        with self._lock:
            self._refusal = f"the {self._noun} is closed"
            self._finalizer()

    def _close_if_idle(self) -> None:
        if not self._lock.locked():
            self.close()

    def _abandon_if_busy(self) -> None:
        if self._lock.locked():
            self._lock = threading.Lock()
            self._refusal = f"another thread was using the {self._noun} at the fork; make a new one in the child"
            self._finalizer.detach()


_handles: "weakref.WeakSet[Handle]" = weakref.WeakSet()


@atexit.register
def _before_exit() -> None:
    """Stops the libraries' threads before the CUDA runtime is unloaded under them."""
    for handle in list(_handles):
        handle._close_if_idle()


def _after_fork_in_child() -> None:
    for handle in list(_handles):
        handle._abandon_if_busy()


os.register_at_fork(after_in_child=_after_fork_in_child)
