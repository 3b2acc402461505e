"""Starves a service of the processor, and leaves most of it to the machine's other users."""
import contextlib
import os
import subprocess
from pathlib import Path
from typing import Iterator

from bench.service import descendants

# Each loop then gets three times as much of the core as a thread of the service, and three loops
# together get as much as one ordinary process.
LOOP_NICENESS, SERVICE_NICENESS = 5, 10
BUSY_LOOP = "while kill -0 $PPID 2>/dev/null; do :; done"  # It ends even if the test is killed.


def confine(pid: int, core: int, niceness: int) -> None:
    """Applies to every thread of the process and its descendants, and to those that they start."""
    for process in [pid, *descendants(pid)]:
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):
            for thread in Path(f"/proc/{process}/task").iterdir():
                os.sched_setaffinity(int(thread.name), {core})
                before = os.getpriority(os.PRIO_PROCESS, int(thread.name))
                os.setpriority(os.PRIO_PROCESS, int(thread.name), max(niceness, before))


@contextlib.contextmanager
def starved(serve: int, busy_loops: int) -> Iterator[None]:
    """Afterwards the loops are gone, but the service stays on its core."""
    core, own = max(os.sched_getaffinity(0)), os.getpriority(os.PRIO_PROCESS, 0)
    confine(serve, core, own + SERVICE_NICENESS)
    with contextlib.ExitStack() as stack:
        for _ in range(busy_loops):
            loop = stack.enter_context(subprocess.Popen(["sh", "-c", BUSY_LOOP]))
            stack.callback(loop.kill)
            confine(loop.pid, core, own + LOOP_NICENESS)
        yield
