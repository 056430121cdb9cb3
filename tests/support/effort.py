"""Where `make test` saves time. With THOROUGH=1, as in CI, it saves none."""

import os
import sys

IS_THOROUGH = bool(os.environ.get("THOROUGH"))


def examples(thorough):
    """How many a property test tries."""
    return thorough if IS_THOROUGH else thorough // 5


def take_a_share_of_the_cores():
    """Two engines that each start a thread for every core mostly wait for each other."""
    if IS_THOROUGH or sys.platform != "linux" or "PYTEST_XDIST_WORKER" not in os.environ:
        return
    worker = int(os.environ["PYTEST_XDIST_WORKER"].removeprefix("gw"))
    workers, cores = int(os.environ["PYTEST_XDIST_WORKER_COUNT"]), sorted(os.sched_getaffinity(0))
    if workers <= len(cores):
        os.sched_setaffinity(0, cores[worker % workers :: workers])
