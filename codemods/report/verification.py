"""The result of `codemod verify`, as a table and as JSON."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from click import style

from codemods.findings import Finding
from codemods.report.text import printable
from codemods.verify.divergence import loss_at
from codemods.verify.judgement import Verdict
from codemods.verify.trace import Outcome, Trace
from codemods.verify.verification import Verification

_COLOURS = {Verdict.BROKEN: "red", Verdict.INCONCLUSIVE: "yellow"}
_DEVICES = {"cuda": "CUDA", "simulated": "a simulated CUDA device", None: "no device"}
_MOST_OPTIMIZERS = 3
_OUTPUT_LINES = 12


def verification_text(result: Verification) -> Iterator[str]:
    judgement, before, after = result.judgement, result.before, result.after
    yield f"Ran on {_DEVICES[result.device]}" + (
        f", torch {printable(before.torch)}." if before.torch else "."
    )
    if before.backwards or after.backwards:
        rows = [("", "before", "after"), *_rows(_side_by_side(result))]
        widths = [max(len(row[column]) for row in rows) for column in range(2)]
        yield ""
        yield from (f"  {name:{widths[0]}}  {old:{widths[1]}}  {new}" for name, old, new in rows)
    failed = next((t for t in (after, before) if t.has_failed or t.outcome is Outcome.TIMED_OUT), None)
    if failed and failed.output and not judgement.verdict.is_good:
        yield ""
        yield from (f"  | {printable(line)}" for line in failed.output.splitlines()[-_OUTPUT_LINES:])
    yield ""
    verdict = style(f"{judgement.verdict}:", fg=_COLOURS.get(judgement.verdict, "green"), bold=True)
    yield f"{verdict} {printable(judgement.reason)}"
    if judgement.step:
        yield f"  first seen at update {judgement.step}"
    if judgement.cause:
        yield f"  likely cause: {judgement.cause}"
    yield from (f"  note: {printable(note)}" for note in result.notes)


def left_out_text(findings: Sequence[tuple[Finding, str]]) -> Iterator[str]:
    """The fixes that `apply --verify` does not write, each with the reason."""
    if findings:
        yield "The run did not reach these fixes, so they are left out:"
        yield from (f"  {printable(f.location.label)}: {f.pass_name}: {reason}" for f, reason in findings)
        yield "Verify a command that reaches them, or apply them without --verify."
        yield ""


def _side_by_side(result: Verification) -> Verification:
    """The result with a run that was stopped later than the other cut to the same length."""
    count = min(len(trace.updates) for trace in (result.before, result.after))

    def cut(trace: Trace) -> Trace:
        if not count or any(t.outcome is not Outcome.STOPPED for t in (result.before, result.after)):
            return trace
        return replace(
            trace,
            updates=trace.updates[:count],
            backwards=trace.backwards[: trace.updates[count - 1].backwards],
        )

    return replace(result, before=cut(result.before), after=cut(result.after))


def _rows(result: Verification) -> Iterator[tuple[str, str, str]]:
    def row(name: str, cell: Callable[[Trace], object]) -> tuple[str, str, str]:
        return name, str(cell(result.before) or "-"), str(cell(result.after) or "-")

    yield row("outcome", lambda t: t.error.partition(":")[0] if t.outcome is Outcome.ERROR else t.outcome)
    yield row("updates", lambda t: str(len(t.updates)))
    yield row("loss", lambda t: _course([backward.loss for backward in t.backwards]))
    numbers = sorted({update.optimizer for t in (result.before, result.after) for update in t.updates})
    for number in numbers[:_MOST_OPTIMIZERS]:
        suffix = f" #{number + 1}" if len(numbers) > 1 else ""
        for name, field in (
            ("gradient norm", "gradient"),
            ("update norm", "moved"),
            ("learning rate", "rate"),
        ):
            cells = (
                _course([getattr(u, field) for u in t.updates if u.optimizer == number])
                for t in (result.before, result.after)
            )
            yield name + suffix, next(cells) or "-", next(cells) or "-"
    if result.before.schedulers or result.after.schedulers:
        yield row("scheduler steps", lambda t: str(len(t.scheduler_steps)))
    if any(backward.scale for t in (result.before, result.after) for backward in t.backwards):
        yield row("loss scale", lambda t: _course([b.scale for b in t.backwards if b.scale]))
    yield row("compute type", lambda t: ", ".join(sorted({b.dtype for b in t.backwards})))
    yield row("parameters on", lambda t: ", ".join(sorted({update.device for update in t.updates})))
    if result.overflow:
        yield "injected overflow", "-", "skipped" if result.overflow.backs_off else "not skipped"


def _course(values: Sequence[float]) -> str:
    return " -> ".join(dict.fromkeys(f"{value:.4g}" for value in (*values[:1], *values[-1:])))


def verification_json(result: Verification) -> str:
    judgement = result.judgement
    report = {
        "version": 1,
        "verdict": judgement.verdict.value,
        "device": result.device,
        "reason": judgement.reason,
        "step": judgement.step,
        "cause": judgement.cause,
        "notes": result.notes,
        "before": _run(result.before),
        "after": _run(result.after),
        "overflow": result.overflow and _run(result.overflow),
    }
    return json.dumps(report, indent=2, allow_nan=False)


def _run(trace: Trace) -> dict[str, object]:
    updates = [
        {
            "optimizer": update.optimizer,
            "loss": _finite(loss_at(trace, update)),
            "gradient_norm": _finite(update.gradient),
            "update_norm": _finite(update.moved),
            "learning_rates": list(map(_finite, update.rates)),
            "loss_scale": trace.backwards[update.backwards - 1].scale,
            "dtype": trace.backwards[update.backwards - 1].dtype,
            "device": update.device,
        }
        for update in trace.updates
    ]
    return {
        "outcome": trace.outcome.value,
        "error": trace.failure or None,
        "scheduler_steps": len(trace.scheduler_steps),
        "updates": updates,
    }


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
