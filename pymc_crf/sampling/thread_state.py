"""Keep Python's record of a foreign thread between its calls into Python.

nutpie's threads are not Python's own, so each call of the density would make a thread state, with
a stack, and free it again. That costs more than a small model's gradient. Python counts the calls
of ``PyGILState_Ensure`` on a thread, and frees the state once all of them have been released. A
chain that is cancelled gets no last call, so its state stays until the process ends.
"""

import ctypes
import threading


class ThreadState:
    """Holds the state of the thread that calls `hold`, until that thread calls `release`."""

    def __init__(self) -> None:
        self._local = threading.local()

    def hold(self) -> None:
        """Keep the calling thread's state."""
        self._local.handle = ctypes.pythonapi.PyGILState_Ensure()

    def release(self) -> None:
        """Let the state go, if the calling thread holds it."""
        if "handle" in vars(self._local):
            ctypes.pythonapi.PyGILState_Release(vars(self._local).pop("handle"))
