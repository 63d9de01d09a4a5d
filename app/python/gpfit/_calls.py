"""Calling the library: statuses become exceptions, notes become warnings, and Ctrl-C stops the work."""

import contextlib
import ctypes
import os
import signal
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from ._library import CError, COptions, NoteCallback, ProgressCallback, library
from ._turns import Turns


class Error(Exception):
    """The base of gpfit's exceptions. The text is the library's message."""


class InputError(Error, ValueError):
    """A config, table, file or argument is wrong."""


class ComputationError(Error, RuntimeError):
    """The computation, or a write, failed."""


class OutOfMemoryError(Error, MemoryError):
    """The job does not fit in memory."""


class Note(UserWarning):
    """Something that the library did and that may be unexpected, such as leaving out rows."""


EXCEPTIONS: dict[int, type[Error]] = {2: InputError, 3: OutOfMemoryError}
BACKENDS = {"auto": 0, "cpu": 1, "cuda": 2}
ALL_DEVICES = -1
# The signals whose handlers commonly raise: Ctrl-C, time limits, and a scheduler's warnings.
STOPPING: list[int] = [
    signal.SIGINT,
    signal.SIGALRM,
    signal.SIGTERM,
    signal.SIGHUP,
    signal.SIGUSR1,
    signal.SIGUSR2,
]


class _CurrentCall(threading.local):
    def __init__(self) -> None:
        self.notes: list[bytes] = []
        self.interruption: BaseException | None = None


_current = _CurrentCall()
_progress = ProgressCallback(lambda progress, context: _current.interruption is None)
_note = NoteCallback(lambda text, context: _current.notes.append(text))


def options(backend: str = "auto", threads: int | None = None, device: int | str = 0) -> Any:
    if backend not in BACKENDS:
        raise InputError(f"backend must be auto, cpu or cuda, got {backend!r}")
    if isinstance(device, str) and device != "all":
        raise InputError(f"device must be a number or 'all', got {device!r}")
    made = COptions(
        backend=BACKENDS[backend],
        threads=threads or 0,
        device=ALL_DEVICES if device == "all" else device,
        progress=_progress,
        note=_note,
        backend_note=_note,
    )
    return ctypes.byref(made)


def depth_of_caller() -> int:
    """The stacklevel that lays a warning at the first line outside this package."""
    frame, depth = sys._getframe(1), 1
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame, depth = frame.f_back, depth + 1
    return depth


def call(function: Callable[..., int], *arguments: Any) -> None:
    """Calls a function that returns a status and takes a gpfit_error last."""
    error = CError()
    status = function(*arguments, ctypes.byref(error))
    notes, _current.notes = _current.notes, []
    for text in notes:
        warnings.warn(text.decode(errors="replace"), Note, stacklevel=depth_of_caller())
    if status != 0:
        raise EXCEPTIONS.get(status, ComputationError)(error.message.decode(errors="replace"))


def call_for_text(function: Callable[..., int], handle: "Handle") -> bytes:
    text = ctypes.c_void_p()
    call(function, handle, ctypes.byref(text))
    copy = ctypes.string_at(text)
    library.gpfit_free(text)
    return copy


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """Python runs signal handlers inside the library's callbacks, where an exception would be lost.
    So what a handler raises is kept, stops the library, and is raised once that has returned."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handlers = {number: handler for number in STOPPING if callable(handler := signal.getsignal(number))}

    def keep_exception(number: int, frame: FrameType | None) -> None:
        try:
            handlers[number](number, frame)
        except BaseException as interruption:
            _current.interruption = interruption

    try:
        for number in handlers:
            signal.signal(number, keep_exception)
        yield
    finally:
        for number, handler in handlers.items():
            if signal.getsignal(number) is keep_exception:  # a handler may have installed another
                signal.signal(number, handler)
        interruption, _current.interruption = _current.interruption, None
        if interruption:
            raise interruption from None


class Handle(Turns):
    """An object of the library's, freed with this one. `with handle:` keeps other threads out of it."""

    def __init__(self, free: Callable[..., None], create: Callable[..., int], *arguments: Any) -> None:
        super().__init__()
        self._as_parameter_ = ctypes.c_void_p()
        # Not at exit: a daemon thread may still be using it then.
        weakref.finalize(self, free, self._as_parameter_).atexit = False
        call(create, ctypes.byref(self._as_parameter_), *arguments)


def listed(function: Callable[..., bool], handle: Handle, struct: Any) -> list[dict[str, Any]]:
    """The structs that a function fills in for 0, 1, ... until it returns false."""
    items: list[dict[str, Any]] = []
    item = struct()
    with handle:
        while function(handle, len(items), ctypes.byref(item)):
            items.append(item.as_dict())
    return items
