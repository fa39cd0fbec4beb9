import threading
import time

import pytest

from sarnets._util.threads import in_order


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_results_keep_their_order_and_tasks_are_drawn_only_so_far_ahead(threads):
    done, workers = set(), set()

    def work(task):
        time.sleep(task * 7 % 3 / 1000)
        done.add(task), workers.add(threading.get_ident())
        return -task

    def tasks():
        for task in range(40):
            assert done >= set(range(task - 6))
            yield task

    assert in_order(work, tasks(), threads, ahead=6) == [-task for task in range(40)]
    assert threading.get_ident() in workers
    assert len(workers) <= threads


@pytest.mark.parametrize("bad", range(4))
def test_a_failed_task_raises_whichever_thread_had_it(bad):
    with pytest.raises(ZeroDivisionError):
        in_order(lambda task: time.sleep(0.002) or 1 / (task - bad), range(20), 2, ahead=3)
