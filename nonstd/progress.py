"""Progress reporting and cooperative cancellation. A listener cancels the work by raising."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

ProgressListener = Callable[[str, int, int], None]

_listener: ContextVar[ProgressListener | None] = ContextVar("listener", default=None)


@contextmanager
def use_progress_listener(listener: ProgressListener) -> Generator[None]:
    """Call `listener(activity, completed_count, total)` at each step of the loops in this block."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def track_progress[Item](items: Iterable[Item], activity: str, total: int) -> Iterator[Item]:
    """Yield `items`, and notify the current listener before the first item and after every item."""
    listener = _listener.get() or (lambda *_: None)
    listener(activity, 0, total)
    for completed_count, item in enumerate(items, start=1):
        yield item
        listener(activity, completed_count, total)


def check_cancellation() -> None:
    """Notify the current listener with an empty activity, so that it can cancel by raising."""
    if listener := _listener.get():
        listener("", 0, 0)
