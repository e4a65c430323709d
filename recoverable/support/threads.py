"""The limit on the linear algebra library's threads, which the whole process shares."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from threading import RLock

from threadpoolctl import ThreadpoolController

_owner = RLock()


@contextmanager
def one_thread(library: str = "scipy.linalg") -> Iterator[None]:
    """Run linear algebra on one thread: on thin matrices that is faster, and rounds alike.

    `library` is loaded first, since it brings threads of its own. Of calls that overlap in several
    threads, only the first sets the limit and restores it, so none can restore another's value.
    """
    with ExitStack() as stack:
        if _owner.acquire(blocking=False):
            stack.callback(_owner.release)
            stack.enter_context(_pools(library).limit(limits=1))
        yield


@cache
def _pools(library: str) -> ThreadpoolController:
    import_module(library)
    return ThreadpoolController().select(user_api="blas")
