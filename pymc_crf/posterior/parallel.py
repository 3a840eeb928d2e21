"""Run tasks side by side, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor

from ..numerics.threads import available_cores


def bounded_map[T, R](
    pool: Executor, function: Callable[[T], R], tasks: Iterable[T], in_flight: int
) -> Iterator[R]:
    """Yield each task's result, with at most ``in_flight`` of them waiting in the executor."""
    waiting: deque[Future[R]] = deque()
    for task in tasks:
        waiting.append(pool.submit(function, task))
        if len(waiting) >= in_flight:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def threaded_map[T, R](function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
    """Yield each task's result from a thread for each core. The kernels release the GIL."""
    with ThreadPoolExecutor(cores := available_cores()) as pool:
        yield from bounded_map(pool, function, tasks, 2 * cores)
