"""Calling Graphviz, which keeps its state in globals and writes its messages to standard error."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryFile
from threading import Lock
from typing import IO

_ONE_AT_A_TIME = Lock()


@contextmanager
def graphviz_messages() -> Iterator[IO[bytes]]:
    """Have Graphviz to oneself, and give the file that takes the place of standard error."""
    with _ONE_AT_A_TIME, TemporaryFile(buffering=0) as messages, ExitStack() as stack:
        with suppress(OSError):  # standard error may be closed
            stack.callback(os.close, kept := os.dup(2))
            stack.callback(os.dup2, kept, 2)
            os.dup2(messages.fileno(), 2)
        yield messages
