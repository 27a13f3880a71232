"""Runs `codemod` beside its peers, and prints the ratios. Name rows to run only those."""

import os
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import inputs
from benchmarks.editing import edit_and_parse_seconds

_TOOLS = Path(sysconfig.get_path("scripts"))
_DRY_RUN = (_TOOLS / "codemod", "apply", "--dry-run")
_RUFF = (_TOOLS / "ruff", "check", "--isolated", "--no-cache")
_PARSE_ALL = "import ast, pathlib\nfor path in pathlib.Path().rglob('*.py'): ast.parse(path.read_bytes())"

_Job = tuple[Path, tuple[str | Path, ...]]


class _Cost(NamedTuple):
    seconds: float
    """Of CPU, in all threads and child processes."""
    megabytes: float
    """At the peak, of the largest process."""
    wall_seconds: float


def _run(folder: Path, command: tuple[str | Path, ...]) -> _Cost:
    start = time.monotonic()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        raise SystemExit(f"{command} failed in {folder} with status {process.returncode}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return _Cost(usage.ru_utime + usage.ru_stime, megabytes, time.monotonic() - start)


def _best(rounds: int, *jobs: _Job) -> list[_Cost]:
    """The jobs take turns, so that a slow spell of the machine hits them alike."""
    costs = [[_run(*job) for job in jobs] for _ in range(rounds)]
    return [min(of_job) for of_job in zip(*costs, strict=True)]


def _require_repairs(folder: Path, added: str, times: int) -> None:
    """Stops unless the dry run adds this text so often, since to do nothing would be quick."""
    patch = subprocess.run(_DRY_RUN, cwd=folder, capture_output=True, text=True, check=False).stdout
    if sum(line.startswith("+") and added in line for line in patch.splitlines()) < times:
        raise SystemExit(f"the dry run in {folder} makes too few repairs")


def _row(work: str, ours: float, theirs: float, peer: str) -> str:
    return f"{work}: {ours:.3f} s, {ours / theirs:.2f} x {peer} ({theirs:.3f} s)"


def library() -> Iterator[str]:
    folder = inputs.unpacked("library", inputs.LARGE_LIBRARY)
    ours, theirs = _best(5, (folder, (_TOOLS / "codemod", "check")), (folder, _RUFF))
    yield _row(
        f"check on {inputs.LARGE_LIBRARY}, {ours.megabytes:.0f} MB", ours.seconds, theirs.seconds, "ruff"
    )


def script() -> Iterator[str]:
    folder = inputs.library_with_script()
    _require_repairs(folder, "GradScaler", 1)
    ours, theirs = _best(3, (folder, _DRY_RUN), (folder, _RUFF))
    work = f"dry run on {inputs.LARGE_LIBRARY} with an apex script, {ours.megabytes:.0f} MB"
    yield _row(work, ours.seconds, theirs.seconds, "ruff")


def notebook() -> Iterator[str]:
    folder = inputs.notebook(100)
    _require_repairs(folder, "GradScaler", 1)
    (ours,) = _best(3, (folder, _DRY_RUN))
    yield f"dry run on a notebook of 100 MB: {ours.seconds:.3f} s, {ours.megabytes:.0f} MB"


def wheels() -> Iterator[str]:
    folder = inputs.unpacked("apex-wheels", *inputs.APEX_WHEELS)
    (ours,), (theirs,) = _best(1, (folder, _DRY_RUN)), _best(3, (folder, (sys.executable, "-c", _PARSE_ALL)))
    work = f"dry run on the apex wheels, {ours.megabytes:.0f} MB, {ours.wall_seconds:.0f} s by the clock"
    yield _row(work, ours.seconds, theirs.seconds, "ast.parse")


def cores() -> Iterator[str]:
    folder = inputs.programs(200)
    _require_repairs(folder, "GradScaler", 200)
    many, one = _best(3, (folder, _DRY_RUN), (folder, (*_DRY_RUN, "--jobs", "1")))
    work = f"dry run on 200 independent scripts with {os.cpu_count()} cores, by the clock"
    yield _row(work, many.wall_seconds, one.wall_seconds, "one core")


def part() -> Iterator[str]:
    folder = inputs.unpacked("part", "fast-bert==1.6.2")
    ours, theirs = _best(3, (folder, _DRY_RUN), (folder, (inputs.torchfix(), ".")))
    yield _row("dry run on fast-bert 1.6.2", ours.seconds, theirs.seconds, "torchfix")


def cold() -> Iterator[str]:
    folder = inputs.generated("cold", inputs.script(230))
    ours, theirs = _best(10, (folder, _DRY_RUN), (folder, (inputs.torchfix(), ".")))
    yield _row("dry run on 230 lines", ours.seconds, theirs.seconds, "torchfix")


def editor() -> Iterator[str]:
    roots = {
        "alone": inputs.generated("editor", "", copies=0),
        "in the apex wheels": inputs.unpacked("apex-wheels", *inputs.APEX_WHEELS),
        f"in {inputs.LARGE_LIBRARY}": inputs.unpacked("library", inputs.LARGE_LIBRARY),
    }
    for where, root in roots.items():
        seconds = edit_and_parse_seconds(_TOOLS / "codemod", root, inputs.script(2000))
        yield _row(f"edit to 2,000 lines, {where}", *seconds, "ast.parse")


def scaling() -> Iterator[str]:
    kinds: dict[str, Callable[[int], Path]] = {
        "files": lambda n: inputs.generated(f"files-{n}", inputs.script(230), 20 * n),
        "length": lambda n: inputs.generated(f"length-{n}", inputs.script(5000 * n)),
        "fixes": lambda n: inputs.generated(f"fixes-{n}", inputs.script(faulty_functions=20 * n)),
        "optimizers in a file": lambda n: inputs.experiments(1, 8 * n),
        "scripts on one engine": lambda n: inputs.experiments(20 * n, 1),
    }
    _require_repairs(inputs.experiments(1, 80), ".step()", 80)
    _require_repairs(inputs.experiments(200, 1), ".step()", 200)
    for kind, make in kinds.items():
        small, large = _best(3, (make(1), _DRY_RUN), (make(10), _DRY_RUN))
        work = f"ten times the {kind}, {large.megabytes / small.megabytes:.1f} x the memory"
        yield _row(work, large.seconds, small.seconds, "the time")


if __name__ == "__main__":
    rows = {
        row.__name__: row for row in (library, script, notebook, part, cold, editor, scaling, cores, wheels)
    }
    if unknown := set(sys.argv[1:]) - rows.keys():
        raise SystemExit(f"unknown row {min(unknown)!r}; choose from {', '.join(rows)}")
    for name in sys.argv[1:] or rows:
        for line in rows[name]():
            print(line, flush=True)
