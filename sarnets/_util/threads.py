"""Sharing out work whose input must be read in order."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


def in_order(work: Callable[[Task], Result], tasks: Iterable[Task], threads: int, ahead: int) -> list[Result]:
    """Like `Executor.map`, but a task is drawn only when all but the last `ahead` are done, which bounds the memory.

    The calling thread is one of the `threads`. It draws the tasks, and works only when it is far enough ahead. So
    where drawing them is the slow part, as in unpacking a zip, it never has to share its core.
    """
    if threads == 1:
        return [work(task) for task in tasks]
    results: list[Result] = []
    pending: deque[Future[Result]] = deque()
    offered: deque[tuple[Future[Result], Task]] = deque()

    def take_one() -> bool:
        try:
            future, task = offered.popleft()
        except IndexError:
            return False
        try:
            future.set_result(work(task))
        except BaseException as error:
            future.set_exception(error)
            raise
        return True

    def finish(left: int) -> None:
        while len(pending) > left:
            if pending[0].done() or not take_one():
                results.append(pending.popleft().result())

    with ThreadPoolExecutor(threads - 1) as pool:
        try:
            for task in tasks:
                pending.append(Future())
                offered.append((pending[-1], task))
                pool.submit(take_one)
                finish(ahead)
            finish(0)
        finally:
            offered.clear()
    return results
