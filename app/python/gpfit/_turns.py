"""Threads take turns in an object, in a way that survives a fork.

A child has only the thread that forked, so a call in any other would never end there. A fork therefore waits
for such calls, unless they are long ones such as a fit. What those leave half changed, the child cannot use.
"""

import os
import threading
import time

LONG_CALL_SECONDS = 2.0


class Turns:
    """`with turns:` keeps other threads out. A thread may enter again."""

    def __init__(self) -> None:
        self._depth = 0
        self._began = 0.0

    def __enter__(self) -> None:
        thread = threading.get_ident()
        with _changed:
            if self in _abandoned:
                raise RuntimeError(
                    "this process was forked while another thread was in a long call on this object; "
                    "fork after that call, or use the 'spawn' start method"
                )
            # A thread that is within a call goes on, since the fork is waiting for it.
            while _owners.get(self, thread) != thread or (_forking and thread not in _owners.values()):
                _changed.wait()
            if self not in _owners:
                _owners[self], self._began = thread, time.monotonic()
            self._depth += 1

    def __exit__(self, *exception: object) -> None:
        with _changed:
            self._depth -= 1
            if self._depth == 0:
                del _owners[self]
                _changed.notify_all()


_changed = threading.Condition()
_owners: dict[Turns, int] = {}
_abandoned: set[Turns] = set()  # kept alive, since freeing them is no safer than using them
_forking: set[int] = set()


def _held_by_others() -> list[Turns]:
    return [turns for turns, thread in _owners.items() if thread != threading.get_ident()]


def _before_fork() -> None:
    _changed.acquire()
    _forking.add(threading.get_ident())
    latest = max((turns._began for turns in _held_by_others()), default=0.0)
    _changed.wait_for(lambda: not _held_by_others(), latest + LONG_CALL_SECONDS - time.monotonic())


def _in_parent() -> None:
    _forking.discard(threading.get_ident())
    _changed.notify_all()
    _changed.release()


def _in_child() -> None:
    global _changed
    _changed = threading.Condition()
    _forking.clear()
    for turns in _held_by_others():
        _abandoned.add(turns)
        del _owners[turns]


os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
