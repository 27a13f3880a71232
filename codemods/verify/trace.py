"""What one run did, read from the probe's events."""

import difflib
import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from codemods.findings import display_path
from codemods.source.notebook import is_notebook

_ALIKE = 0.85


class Outcome(StrEnum):
    FINISHED = "finished"
    STOPPED = "stopped"
    """It had made enough updates."""
    ERROR = "error"
    LACKING = "lacking"
    """Data, a package or a permission is missing."""
    OFFLINE = "offline"
    """It needs the network."""
    UNSUPPORTED = "unsupported"
    TIMED_OUT = "timed out"
    NOT_RUN = "not run"
    SPAWNS = "spawns"
    """It was started as several ranks, but starts its own."""
    REFUSED = "refused"
    """The sandbox could not be set up."""


class Site(NamedTuple):
    path: Path
    line: int


@dataclass(frozen=True)
class Backward:
    loss: float
    scale: float | None
    by_apex: bool
    dtype: str
    overflows: bool
    """The probe made it overflow."""

    @property
    def is_mixed(self) -> bool:
        return self.dtype in ("float16", "bfloat16")


@dataclass(frozen=True)
class Update:
    optimizer: int
    gradient: float
    moved: float
    trained: int
    """How many weights belong to the parameters that changed."""
    checksum: float
    rates: list[float]
    scheduled: list[dict[str, Any]]
    """For each group, the rate and the momentum."""
    device: str
    evaluations: int
    """How often the step has called a closure."""
    by_scaler: bool
    in_autocast: bool
    loops: int
    """How many of the project's loops are running."""
    backwards: int
    """How many backward passes came before it."""

    @property
    def rate(self) -> float:
        return self.rates[0]


@dataclass(frozen=True)
class SchedulerStep:
    scheduler: int
    updates: int
    """Of its optimizer, since the scheduler was made."""
    attempts: int
    """The same, with the steps that were skipped."""
    given: float | None
    """The metric or the epoch."""
    mode: str | None
    """Of a plateau scheduler."""
    length: float | None
    """The steps that it is planned for."""
    last_cut: float | None
    """Its period or its last milestone."""
    is_orphan: bool
    """Since its last step, only another optimizer has stepped those weights."""
    site: Site | None
    loops: int
    outer_loops: int
    """The loops that were running when the scheduler was made."""
    is_made_late: bool
    """Its optimizer had been stepped by then."""
    backwards: int
    validated: int
    """How many validation losses came before it."""


class ValidationLoss(NamedTuple):
    value: float
    backwards: int


class Epoch(NamedTuple):
    """A pass over a DataLoader that trains."""

    sampler: int | None
    """The number of its shuffling DistributedSampler."""
    seed: float | None
    updates: int
    """How many came before it."""


class Flaw(NamedTuple):
    """The first sign of a fault that the probe has seen for itself."""

    updates: int
    site: Site | None


@dataclass
class Trace:
    """What one process did. For a whole run, that of the first rank, with the run's outcome."""

    device: str | None = None
    torch: str | None = None
    backwards: list[Backward] = field(default_factory=list)
    updates: list[Update] = field(default_factory=list)
    kinds: list[str] = field(default_factory=list)
    """The kind of every event, in order."""
    schedulers: list[list[float]] = field(default_factory=list)
    """The base rates of each."""
    scheduler_steps: list[SchedulerStep] = field(default_factory=list)
    validation_losses: list[ValidationLoss] = field(default_factory=list)
    epochs: list[Epoch] = field(default_factory=list)
    flaws: dict[str, Flaw] = field(default_factory=dict)
    lowest_scale: float = math.inf
    """The lowest that `scaler.update()` has left."""
    lowest_since: int = 0
    """The number of backward passes before that."""
    first_skip: int | None = None
    """The number of updates before the scaler first skipped one."""
    outcome: Outcome = Outcome.TIMED_OUT
    error: str = ""
    site: Site | None = None
    """The project's innermost line in the traceback."""
    output: str = ""
    rank: int = 0
    peers: list["Trace"] = field(default_factory=list)
    """The other ranks."""
    ran: set[Path] = field(default_factory=set)
    """The changed files that any process ran, or opened if they hold settings."""
    lines: set[Site] = field(default_factory=set)
    """The lines that any process ran, of the watched ones and some around them."""
    stand_ins: set[str] = field(default_factory=set)
    """The removed interfaces that it needed."""

    def record(self, kind: str, fields: dict[str, Any]) -> None:
        self.kinds.append(kind)
        backwards = len(self.backwards)
        if kind == "backward":
            self.backwards.append(Backward(**fields))
        elif kind == "update":
            self.updates.append(Update(**fields, backwards=backwards))
        elif kind == "scheduler":
            self.schedulers.append(fields["rates"])
        elif kind == "scaler_step" and fields["skipped"] and self.first_skip is None:
            self.first_skip = len(self.updates)
        elif kind == "scheduler_step":
            validated = len(self.validation_losses)
            self.scheduler_steps.append(SchedulerStep(**fields, backwards=backwards, validated=validated))
        elif kind == "epoch":
            self.epochs.append(Epoch(**fields, updates=len(self.updates)))
        elif kind == "flaw":
            self.flaws[fields["name"]] = Flaw(len(self.updates), fields["site"])
        elif kind == "validation_loss":
            self.validation_losses.append(ValidationLoss(fields["value"], backwards))
        elif kind == "scaler_update" and fields["scale"] < self.lowest_scale:
            self.lowest_scale, self.lowest_since = fields["scale"], backwards

    @property
    def failure(self) -> str:
        if self.site is None:
            return self.error
        line = "" if is_notebook(self.site.path) else f":{self.site.line}"
        return f"{self.error} ({display_path(self.site.path)}{line})"

    @property
    def has_failed(self) -> bool:
        return self.outcome in (Outcome.ERROR, Outcome.LACKING, Outcome.OFFLINE, Outcome.UNSUPPORTED)

    def fails_like(self, other: "Trace") -> bool:
        """Messages may differ by a temporary name."""
        is_same_kind = self.error.partition(":")[0] == other.error.partition(":")[0]
        same_words = difflib.SequenceMatcher(None, self.error, other.error).ratio() > _ALIKE
        return (
            is_same_kind and same_words and len(self.updates) == len(other.updates)
        ) or self.error == other.error

    @property
    def lacks_casts(self) -> bool:
        """Whether it failed on a hand-made float16 tensor, which apex casts and its stand-in does not."""
        is_mismatch = self.outcome is Outcome.ERROR and "Half" in self.error and "float" in self.error.lower()
        return is_mismatch and any(backward.by_apex for backward in self.backwards)

    @property
    def backs_off(self) -> bool:
        """Whether an overflow was noticed, by the scaler or by the script's own check."""
        return self.first_skip is not None or any(self.lowest_scale < (b.scale or 0) for b in self.backwards)

    @property
    def stepped_schedulers(self) -> set[int]:
        return {step.scheduler for step in self.scheduler_steps}

    @property
    def schedules(self) -> list[list[SchedulerStep]]:
        """The steps of each scheduler."""
        numbers = sorted(self.stepped_schedulers)
        return [[step for step in self.scheduler_steps if step.scheduler == number] for number in numbers]

    @property
    def moves_weights(self) -> bool:
        return any(update.moved > 0 for update in self.updates)

    @property
    def rate_changes(self) -> bool:
        return len({(u.optimizer, *u.rates) for u in self.updates}) > len({u.optimizer for u in self.updates})

    @property
    def uses_scaler(self) -> bool:
        return any(backward.scale and not backward.by_apex for backward in self.backwards)

    @property
    def means_mixed_precision(self) -> bool:
        """The stand-in for apex computes in float32, but apex would not have."""
        return any(backward.is_mixed or backward.by_apex for backward in self.backwards)


class RunLog:
    """Sorts the events of a run by process, and picks the trace that stands for the run."""

    def __init__(self) -> None:
        self._processes: dict[int, Trace] = {}
        self._shared: dict[str, Any] = {"ran": set(), "lines": set(), "stand_ins": set()}

    @property
    def has_ended(self) -> bool:
        return "outcome" in self._shared

    def read(self, events: Iterable[dict[str, Any]]) -> None:
        for fields in events:
            if self.has_ended:  # the other ranks only fail for want of the one that has left
                return
            trace = self._processes.setdefault(fields.pop("process"), Trace())
            kind, trace.rank = fields.pop("kind"), fields.pop("rank")
            if fields.get("site"):
                fields["site"] = Site(Path(fields["site"][0]), fields["site"][1])
            if kind == "start":
                self._shared.update(fields)
            elif kind == "ran":
                self._shared["ran"].add(Path(fields["path"]))
            elif kind == "line":
                self._shared["lines"].add(fields["site"])
            elif kind == "stand_in":
                self._shared["stand_ins"].add(fields["name"])
            elif kind == "end":
                message = (fields.get("message") or "").partition("\n")[0]
                error = ": ".join(filter(None, (fields.get("type"), message)))
                self._shared.update(outcome=Outcome(fields["outcome"]), error=error, site=fields.get("site"))
            else:
                trace.record(kind, fields)

    def trace(self) -> Trace:
        training = sorted((t for t in self._processes.values() if t.backwards), key=lambda trace: trace.rank)
        first = next(iter(training or self._processes.values()), Trace())
        peers = {trace.rank: trace for trace in reversed(training) if trace.rank != first.rank}
        return replace(first, peers=list(peers.values()), **self._shared)
