"""Owns a C object that serves one thread at a time."""

import atexit
import contextlib
import ctypes
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from typing_extensions import Self


class Handle:
    """`with handle as pointer:` gives the object to one thread, and raises ValueError once it is closed.

    The object is destroyed by close(), with the handle, or at exit. `needs` is kept alive until then.

    A signal handler runs on the thread that it interrupts, and may close the handle. So the locks are reentrant, and
    closing sets the pointer to NULL, which the libraries refuse.
    """

    def __init__(self, noun: str, address: int | None, destroy: Callable[[int], None], needs: object = None) -> None:
        assert address
        self._noun = noun
        self._pointer = ctypes.c_void_p(address)
        self._destroy, self._needs = destroy, needs
        self._refusal = ""
        self._is_exiting = False
        self._lock, self._report_lock = threading.RLock(), threading.RLock()
        self._finalizer = weakref.finalize(self, lambda _needs: destroy(address), needs)
        self._finalizer.atexit = False  # It would not wait for a daemon thread's call.
        _handles.add(self)

    def __enter__(self) -> ctypes.c_void_p:
        self._lock.acquire()
        if self._refusal:
            self._lock.release()
            self._refuse()
        return self._pointer

    def __exit__(self, kind: object, *exception: object) -> None:
        self._lock.release()
        if kind is ValueError and self._refusal:  # A signal handler closed it, and the library refused the NULL.
            raise ValueError(self._refusal) from None

    @contextlib.contextmanager
    def for_report(self) -> Iterator[ctypes.c_void_p]:
        """For the calls that the library allows while another thread uses the object."""
        with self._report_lock:
            if self._refusal:
                self._refuse()
            yield self._pointer

    def close(self) -> None:
        """Waits for the calls that are running."""
        with self._lock, self._report_lock:
            self._refusal = f"the {self._noun} is closed"
            address, self._pointer.value = self._pointer.value, None
            if address and self._finalizer.detach():  # Calling the finalizer would do nothing at exit.
                self._destroy(address)

    def _refuse(self) -> NoReturn:
        if self._is_exiting and threading.current_thread().daemon:
            raise SystemExit  # Ends the thread without a traceback.
        raise ValueError(self._refusal)

    def _close_if_idle(self) -> None:
        if self._lock.acquire(blocking=False):
            self._is_exiting = True
            self.close()
            self._lock.release()

    def _abandon_if_busy(self) -> None:
        self._report_lock = threading.RLock()
        if self._lock.acquire(blocking=False):
            self._lock.release()
        else:
            self._lock = threading.RLock()
            self._refusal = f"another thread was using the {self._noun} at the fork; make a new one in the child"
            self._finalizer.detach()


class Closable:
    """The base of the public classes that own a handle."""

    _handle: Handle

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        raise TypeError(f"this {self._handle._noun} has state that cannot be pickled or copied; make another")

    def close(self) -> None:
        """Frees its threads and memory now, and drops what it holds. Otherwise that happens when it is collected."""
        self._handle.close()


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
