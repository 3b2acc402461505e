"""What must become of each row of an untidy stream, whatever the timing. No I/O.

The stream counts rows by key in fixed windows, and lists their ids. Its watermark never passes the
greatest timestamp that is no stray, less `max_delay`, and it gets there once everything is read.
"""
from collections import Counter
from enum import Enum
from typing import NamedTuple

from tests.soak.region import require

WINDOW_SECONDS, MAX_DELAY_SECONDS = 10, 5


class Fate(Enum):
    COUNTED = "counted"
    LATE = "late"
    EITHER = "counted or late"


class Row(NamedTuple):
    id: int
    key: int
    ts: int


class Expected(NamedTuple):
    row: Row
    fate: Fate
    arrival: str


def window_end(ts: int) -> int:
    return ts - ts % WINDOW_SECONDS + WINDOW_SECONDS


class Oracle:
    def __init__(self, start: int) -> None:
        self.time = start  # the greatest timestamp so far, strays apart
        self.closed_until = 0  # The job was seen to close the windows that end by then.
        self.rows_sent = 0
        self.pending: dict[int, Expected] = {}
        self.emitted: set[tuple[int, int]] = set()
        self.outcomes: Counter[Fate] = Counter()

    def watermark(self) -> int:
        return self.time - MAX_DELAY_SECONDS

    def expect(self, rows: list[Row], arrival: str) -> None:
        """For rows that the job learns of at one moment, or that come in order of time."""
        for row in rows:
            end = window_end(row.ts)
            fate = (Fate.COUNTED if end > self.watermark()
                    else Fate.LATE if end <= self.closed_until else Fate.EITHER)
            self.pending[row.id] = Expected(row, fate, arrival)
        self.rows_sent += len(rows)

    def advance(self, rows: list[Row]) -> None:
        self.time = max(self.time, *(row.ts for row in rows))

    def _take(self, number: int, outcome: Fate) -> Row:
        require(number in self.pending, f"row {number} is {outcome.value}, but it is no data or "
                                        "has come out before")
        row, fate, arrival = self.pending.pop(number)
        require(fate in (outcome, Fate.EITHER),
                f"{row} of the arrival \"{arrival}\" is {outcome.value}, and must be {fate.value}")
        self.outcomes[outcome] += 1
        return row

    def take_group(self, key: int, ids: list[int], count: int, draining: bool) -> None:
        rows = [self._take(number, Fate.COUNTED) for number in ids]
        group = (window_end(rows[0].ts), key)
        require(count == len(rows) and all((window_end(row.ts), row.key) == group for row in rows),
                f"key {key} has the count {count} for {rows}")
        require(group not in self.emitted, f"the window and key {group} were emitted twice")
        require(draining or group[0] <= self.watermark(),
                f"the window and key {group} were emitted at the watermark {self.watermark()}")
        self.emitted.add(group)
        if not draining:
            self.closed_until = max(self.closed_until, group[0])

    def take_late(self, row: Row) -> None:
        sent = self._take(row.id, Fate.LATE)
        require(row == sent, f"{sent} was kept as {row}")

    def due(self) -> list[Expected]:
        """The rows that must come out with no further input."""
        return [expected for expected in self.pending.values()
                if window_end(expected.row.ts) <= self.watermark()]
