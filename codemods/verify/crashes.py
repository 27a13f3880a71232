"""The verdict on a rewrite where either version fails, or never trains."""

import re

from codemods.verify.changes import Change
from codemods.verify.faults import NO_UPDATE, Fault
from codemods.verify.judgement import Judgement, broken, inconclusive
from codemods.verify.trace import Outcome, Trace


def failure_to_run(before: Trace, after: Trace, change: Change) -> Judgement | None:
    """None if the rewrite trains, and gets past any error of the original's."""
    for name, trace in (("original", before), ("rewrite", after)):
        if trace.outcome is Outcome.UNSUPPORTED:
            return inconclusive(f"the {name} cannot be run here: {trace.failure}")
        if trace.outcome is Outcome.OFFLINE:
            return inconclusive(
                f"the {name} needs the network: {trace.failure}; "
                "download what it needs first, or pass --allow-network"
            )
    if before.outcome is Outcome.LACKING:
        return inconclusive(f"the original cannot run: {before.failure}")
    if after.has_failed:
        return _judge_crash(before, after, change)
    if not after.moves_weights:
        if after.outcome is not Outcome.TIMED_OUT and before.moves_weights:
            return broken(
                Fault("the rewrite never changes the weights", 1, "every step is skipped or missing")
            )
        waited = (
            "the time ran out before any"
            if after.outcome is Outcome.TIMED_OUT
            else "neither version makes an"
        )
        return inconclusive(f"{waited} update that changes the weights")
    if before.outcome is Outcome.ERROR and after.outcome is not Outcome.FINISHED:
        if len(after.updates) <= len(before.updates):
            return inconclusive(
                f"the rewrite stopped short of where the original fails with {before.failure}"
            )
    return None


def _judge_crash(before: Trace, after: Trace, change: Change) -> Judgement:
    """Blames the rewrite for its error, unless the original has it too or never got there."""
    is_still_gone = any(
        f"'{name.rpartition('.')[2].rstrip('=')}'" in after.error for name in before.stand_ins
    )
    if after.fails_like(before) or is_still_gone:
        return inconclusive(f"both versions fail with {after.failure}")
    is_out_of_turn = "since the last update()" in after.error or "called after step()" in after.error
    unbound = re.match(r"(?:NameError|UnboundLocalError)[^']*'(\w+)'", after.error)
    is_unbound = unbound and change.touches(unbound[1])
    is_own = change.has_written(after.site) or is_unbound or is_out_of_turn
    if before.outcome is Outcome.ERROR and len(before.backwards) <= len(after.backwards):
        if after.outcome is Outcome.LACKING or after.error.startswith("SystemExit"):
            return inconclusive(f"the rewrite gets further, but cannot go on: {after.failure}")
        if not is_own:
            return inconclusive(
                f"the rewrite gets past the original's error, "
                f"then fails in code that it did not touch: {after.failure}"
            )
    lacks_update = is_out_of_turn and "scaler_update" not in after.kinds
    return broken(
        Fault(
            f"the rewrite fails with {after.failure}",
            len(after.updates) + 1,
            NO_UPDATE if lacks_update else None,
        )
    )
