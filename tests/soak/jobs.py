"""Launches and ends jobs, and remembers each for the audit of the bills."""
import itertools
import json
from collections import Counter
from pathlib import Path
from typing import Any, Iterator, Sequence

from bench.service import LOCATION
from tests.soak.region import OURS, Region, eventually, require

ENDED = {"DONE", "FAILED", "CANCELLED", "DRAINED", "UPDATED"}
# A stream that fails leaves none if it has lost its state with its zone.
FINAL_SNAPSHOTS = {"DRAINED": {1}, "FAILED": {0, 1}, "CANCELLED": {0}, "UPDATED": {0}}

Step = dict[str, Any]


def step(kind: str, **config: Any) -> Step:
    return {"type": kind, "config": config}


def chain(*steps: Step) -> Step:
    return {"type": "chain", "transforms": steps}


def take_rows(folder: Path) -> Iterator[dict[str, Any]]:
    """Removes what it reads, so a file that is published again is read again."""
    taken = folder.with_suffix(".taken")
    for path in sorted(folder.glob("*")):
        path.rename(taken)
        yield from map(json.loads, taken.read_text().splitlines())
        taken.unlink()


class Jobs:
    def __init__(self, region: Region) -> None:
        self.region = region
        self.numbers = itertools.count(1)
        self.launched: list[str] = []
        self.bills_at_end: dict[str, Any] = {}
        self.endings: list[str] = []
        self.rows_read: list[int] = []
        self.rows_checked: list[int] = []

    def name(self, kind: str) -> str:
        return f"{kind}-{next(self.numbers)}"

    def launch(self, name: str, pipeline: Step, workers: int, experiments: Sequence[str] = (),
               replaces: str = "") -> str:
        job = str(self.region.call("POST", f"{LOCATION}/jobs", {
            "name": name, "clientRequestId": self.name("request"), "replaceJobId": replaces or None,
            "labels": {"kind": name.split("-")[0]},
            "environment": {
                "experiments": [*experiments, f"min_num_workers={workers}"],
                "workerPools": [{"numWorkers": workers, "machineType": "n1-standard-1",
                                 "autoscalingSettings": {"maxNumWorkers": workers}}],
                "sdkPipelineOptions": {
                    "options": {"yaml_pipeline": json.dumps({"pipeline": pipeline})}}}})["id"])
        self.launched.append(job)
        return job

    def state(self, job: str) -> str:
        return str(self.region.call("GET", f"{LOCATION}/jobs/{job}")["currentState"]
                   ).removeprefix("JOB_STATE_")

    def messages(self, job: str) -> str:
        page = self.region.call("GET", f"{LOCATION}/jobs/{job}/messages?pageSize=1000")
        return "\n".join(message["messageText"] for message in page["jobMessages"])

    def metrics(self, job: str) -> Any:
        return self.region.call("GET", f"{LOCATION}/jobs/{job}/metrics").get("metrics", [])

    def late_rows(self, job: str) -> int:
        return sum(int(metric["scalar"]) for metric in self.metrics(job)
                   if metric["name"]["name"] == "DroppedDueToLateness"
                   and "tentative" not in metric["name"]["context"])

    def count(self, job: str, step_name: str) -> int:
        return next((int(metric["scalar"]) for metric in self.metrics(job)
                     if metric["name"].get("context", {}).get("original_name")
                     == f"{step_name}-out0-ElementCount"), 0)

    def bill(self, job: str) -> Any:
        return self.region.call("GET", f"{OURS}/locations/us-central1/jobs/{job}/usage")

    def delete_snapshots(self, job: str) -> int:
        """Returns how many there were."""
        listed = self.region.call("GET", f"{LOCATION}/jobs/{job}/snapshots").get("snapshots", [])
        for snapshot in listed:
            self.region.fetch("DELETE", f"{LOCATION}/snapshots/{snapshot['id']}", repeated=404)
        return len(listed)

    def delete_final_snapshot(self, job: str) -> None:
        """Of a stream that has ended, whose other snapshots have been deleted already."""
        state, count = self.state(job), self.delete_snapshots(job)
        require(count in FINAL_SNAPSHOTS[state], f"job {job} left {count} snapshots as {state}")

    def request(self, job: str, state: str) -> None:
        body = {"requestedState": f"JOB_STATE_{state}"}
        status, content = eventually(
            f"leave to stop {job}",
            lambda: self.region.ask_once("PUT", f"{LOCATION}/jobs/{job}", body))
        require(status == 200 or self.state(job) in ENDED, f"{state} gave {status}: {content!r}")

    def await_end(self, job: str, *allowed: str) -> str:
        eventually(f"the end of job {job}", lambda: self.state(job) in ENDED)
        state = self.state(job)
        require(state in allowed, f"job {job} ended as {state}:\n{self.messages(job)}")
        self.bills_at_end[job] = self.bill(job)
        self.endings.append(state)
        return state

    def summary(self) -> str:
        endings = ", ".join(f"{count} {state}" for state, count in Counter(self.endings).items())
        return (f"{len(self.launched)} jobs ({endings}) read {sum(self.rows_read):,} rows; "
                f"{sum(self.rows_checked):,} rows of output were checked")
