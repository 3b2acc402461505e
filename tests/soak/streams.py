"""Streams that count the numbers from 0 up, by window and key, so that the answer is known."""
import threading
import time
from random import Random

from bench.region import AVAILABLE
from bench.service import LOCATION
from tests.soak.jobs import ENDED, Jobs, Step, chain, step, take_rows
from tests.soak.region import Region, eventually, require

WINDOW, KEYS = 3000, 200
NUMBERS_A_SECOND = 1000
NUMBERS_A_FILE = 1300
LOST_WITH_ZONE = "The job's state was lost with its zone"

SEQUENCE = step("GenerateSequence", rate=NUMBERS_A_SECOND, timestamp_field="value")


def answer(numbers: int) -> dict[int, tuple[int, int]]:
    """The count and the sum of each group, under its least number."""
    groups = (range(first, min(start + WINDOW, numbers), KEYS)
              for start in range(0, numbers, WINDOW) for first in range(start, start + KEYS))
    return {group[0]: (len(group), sum(group)) for group in groups if group}


class Stream:
    def __init__(self, jobs: Jobs, name: str, source: Step, workers: int, available: bool) -> None:
        self.jobs, self.name, self.available = jobs, name, available
        self.folder = jobs.region.service.bucket / "out" / name
        self.groups: dict[int, tuple[int, int]] = {}
        self.read_by_predecessors = 0
        aggregates = {field: {"value": "value", "fn": function} for field, function in
                      [("first", "min"), ("count", "count"), ("total", "sum")]}
        self.pipeline = chain(
            source | {"name": "Source"},
            step("MapToFields", language="python", append=True, fields={"key": f"value % {KEYS}"}),
            step("Combine", group_by="key", combine=aggregates)
            | {"windowing": {"type": "fixed", "size": f"{WINDOW}s"}},
            step("WriteToJson", path=f"gs://bench/out/{name}/part"))
        self.job = self._launch(workers)

    def _launch(self, workers: int, replaces: str = "") -> str:
        return self.jobs.launch(self.name, self.pipeline, workers,
                                AVAILABLE if self.available else [], replaces)

    def take_output(self) -> None:
        for row in take_rows(self.folder):
            require(row["first"] not in self.groups, f"job {self.job} wrote {row} twice")
            self.groups[row["first"]] = (row["count"], row["total"])

    def closed_numbers(self) -> int:
        return len(self.groups) // KEYS * WINDOW

    def await_fresh_output(self) -> None:
        def has_moved_on() -> bool:
            self.take_output()
            return self.closed_numbers() > before or self.jobs.state(self.job) in ENDED

        self.take_output()
        before = self.closed_numbers()
        eventually(f"output of job {self.job}", has_moved_on)

    def numbers_read(self) -> int:
        return self.read_by_predecessors + self.jobs.count(self.job, "Source")

    def snapshot(self) -> None:
        """A request that went unanswered may have left one too."""
        self.jobs.region.call("POST", f"{LOCATION}/jobs/{self.job}:snapshot", {"ttl": "3600s"})
        require(self.jobs.delete_snapshots(self.job), f"job {self.job} has lost its snapshot")

    def update(self, workers: int) -> None:
        successor = self._launch(workers, replaces=self.job)
        self.jobs.await_end(self.job, "UPDATED")
        self.jobs.delete_final_snapshot(self.job)
        self.read_by_predecessors, self.job = self.numbers_read(), successor

    def finish(self, ending: str) -> None:
        self.jobs.request(self.job, ending)
        state = self.jobs.await_end(self.job, ending, *([] if self.available else ["FAILED"]))
        if state == "FAILED":
            messages = self.jobs.messages(self.job)
            require(LOST_WITH_ZONE in messages, f"job {self.job} failed:\n{messages}")
        self.jobs.delete_final_snapshot(self.job)
        self._check_output(is_drained=state == "DRAINED")

    def cancel_update(self, after_seconds: float) -> None:
        """The state is left in a snapshot if the cancel finds it between the two jobs."""
        successor = self._launch(1, replaces=self.job)
        time.sleep(after_seconds)
        for job, endings in [(successor, ["CANCELLED"]), (self.job, ["CANCELLED", "UPDATED"])]:
            self.jobs.request(job, "CANCELLED")
            self.jobs.await_end(job, *endings)
        snapshots = self.jobs.delete_snapshots(self.job) + self.jobs.delete_snapshots(successor)
        require(snapshots <= 1, f"the update of job {self.job} left {snapshots} snapshots")
        self._check_output(is_drained=False)

    def _check_output(self, is_drained: bool) -> None:
        self.take_output()
        read = self.numbers_read()
        numbers = read if is_drained else self.closed_numbers()
        wrong = self.groups.items() ^ answer(numbers).items()
        require(not wrong, f"job {self.job} differs from the answer for {numbers} numbers in "
                           f"{len(wrong)} groups, such as {sorted(wrong)[:3]}")
        self.jobs.rows_read.append(read)
        self.jobs.rows_checked.append(len(self.groups))


def run_brief(jobs: Jobs, random: Random) -> None:
    """A stream without high availability may fail at any moment, so it is only run and ended."""
    available = random.random() < 0.6
    stream = Stream(jobs, jobs.name("brief"), SEQUENCE, random.randint(1, 2), available)
    for _ in range(random.randint(1, 4)):
        stream.await_fresh_output()
        if available and random.random() < 0.4:
            stream.snapshot()
        if available and random.random() < 0.4:
            stream.update(random.randint(1, 3))
    if available and random.random() < 0.3:
        stream.cancel_update(random.expovariate(5))
    else:
        stream.finish(random.choice(["DRAINED", "DRAINED", "CANCELLED"]))


def run_generated(jobs: Jobs, over: threading.Event) -> None:
    stream = Stream(jobs, jobs.name("generated"), SEQUENCE, workers=3, available=True)
    while not over.wait(1) and jobs.state(stream.job) not in ENDED:
        stream.await_fresh_output()
    stream.finish("DRAINED")


def run_watching(region: Region, jobs: Jobs, over: threading.Event) -> None:
    """Uploads its input as it goes, and deletes each file once its windows have been written."""
    source = step("ReadFromJson", path="gs://bench/watched/*.json", watch_interval="1s",
                  timestamp_field="value")
    stream = Stream(jobs, jobs.name("watching"), source, workers=2, available=True)
    sent = deleted = 0
    while not over.is_set() and jobs.state(stream.job) not in ENDED:
        region.upload(f"watched/{sent:012}.json", "".join(
            f'{{"value": {value}}}\n' for value in range(sent, sent + NUMBERS_A_FILE)))
        sent += NUMBERS_A_FILE
        stream.take_output()
        while deleted + NUMBERS_A_FILE <= stream.closed_numbers():
            region.fetch("DELETE", f"/storage/v1/b/bench/o/watched%2F{deleted:012}.json",
                         repeated=404)
            deleted += NUMBERS_A_FILE
        time.sleep(NUMBERS_A_FILE / NUMBERS_A_SECOND)
    eventually(f"job {stream.job} to read {sent} numbers", lambda: stream.numbers_read() >= sent)
    stream.finish("DRAINED")
    require(stream.numbers_read() == sent, f"job {stream.job} read more than {sent} numbers")
