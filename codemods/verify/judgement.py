"""A verdict, with its reason."""

from dataclasses import dataclass
from enum import StrEnum

from codemods.verify.faults import Fault


class Verdict(StrEnum):
    REPAIRED = "repaired"
    EQUIVALENT = "equivalent"
    BROKEN = "broken"
    INCONCLUSIVE = "inconclusive"

    @property
    def is_good(self) -> bool:
        return self in (Verdict.REPAIRED, Verdict.EQUIVALENT)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str
    step: int | None = None
    """The first update that shows a broken rewrite, from 1."""
    cause: str | None = None
    rests_on_numbers: bool = False
    """It holds only if the script repeats itself from run to run."""


def inconclusive(reason: str) -> Judgement:
    return Judgement(Verdict.INCONCLUSIVE, reason)


def broken(fault: Fault) -> Judgement:
    return Judgement(Verdict.BROKEN, fault.what, fault.step, fault.cause)
