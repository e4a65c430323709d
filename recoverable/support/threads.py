"""The limit on the linear algebra library's threads, which the whole process shares."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock = Lock()
_users: list[str] = []
_limits = ExitStack()


@contextmanager
def one_thread(library: str = "scipy.linalg") -> Iterator[None]:
    """Run linear algebra on one thread: on thin matrices that is faster, and rounds alike.

    `library` is loaded first, since it brings threads of its own. Of calls that overlap in several
    threads, the first sets the limit and the last restores it.
    """
    with _lock:
        if library not in _users:
            _limits.enter_context(_limit(_pools(library)))
        _users.append(library)
    try:
        yield
    finally:
        with _lock:
            _users.remove(library)
            if not _users:
                _limits.close()


@contextmanager
def _limit(pools: ThreadpoolController) -> Iterator[None]:
    """From threadpoolctl 3.8 only the thread that set a limit can lift it, until one of that
    thread's blocks ends. An empty block therefore lets any thread lift this one.
    """
    limit = pools.limit(limits=1)
    with pools.limit():
        pass
    yield
    with limit:  # its end restores the limits, and gives up this thread's hold too
        pass


@cache
def _pools(library: str) -> ThreadpoolController:
    import_module(library)
    return ThreadpoolController().select(user_api="blas")
