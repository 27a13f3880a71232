"""Runs one version of a script in the user's interpreter, through the probe."""

import json
import os
import select
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from codemods.targets.environment import VARIABLES
from codemods.verify.probe.launchers import Command
from codemods.verify.scratch import lay_out
from codemods.verify.trace import Outcome, RunLog, Trace

_LAUNCHER = Path(__file__).parent / "probe" / "launch.py"
_POLL_SECONDS = 0.05
_START_SECONDS = 300
_CHEAP_SECONDS = 3
"""How long a run may go on after the updates that were asked for."""
_OUTPUT_TAIL = 4000


class VerifyError(Exception):
    """The verification cannot start."""


@dataclass(frozen=True)
class RunOptions:
    steps: int = 20
    timeout: float = 300
    device: str = "auto"
    nproc: int = 0
    """How many ranks to start; 0 leaves that to the command."""
    allow_network: bool = False
    sandbox: bool = True
    spawns: bool = False
    """The script starts its ranks itself."""


@dataclass(frozen=True)
class Version:
    root: Path
    sources: Mapping[Path, bytes | None]
    """The project's code in this version; None for a file that it does not have."""
    changed: frozenset[Path]
    is_original: bool = False
    """It gets stand-ins for the interfaces that libraries have removed."""
    removed_keywords: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For those stand-ins, by class of transformers: each old keyword, with any new name."""


@dataclass(frozen=True)
class Tracing:
    steps: int
    until: tuple[str, ...] = ()
    overflow: int = 0
    """The backward pass to overflow, from 1."""
    without_casts: bool = False
    forced: tuple[list[dict[str, Any]], ...] = ()
    """The rates and momenta to force on the first updates."""
    extra_steps: int = 0
    """How many more updates it may make while that is cheap."""
    watched: Mapping[Path, list[range]] = field(default_factory=dict)
    """The lines of each statement that is to be reported if it runs."""


def training_python(given: str | None) -> str:
    if given:
        found = shutil.which(Path(given) / "bin" / "python" if Path(given).is_dir() else given)
        if found is None:
            raise VerifyError(f"--python {given}: no such interpreter")
        return str(Path(found).absolute())
    active = (Path(os.environ[name], "bin", "python") for name in VARIABLES if os.environ.get(name))
    return str(next((path for path in active if path.exists()), sys.executable))


class Runner:
    """One probe process, which imports torch once and forks for each run."""

    def __init__(self, python: str) -> None:
        self._python = python
        self._failure: str | None = None
        self._is_started = False
        environment = {
            **os.environ,
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONHASHSEED": "0",
            "PYTHONUNBUFFERED": "1",
            "MPLBACKEND": "Agg",
            "WANDB_MODE": "disabled",  # a check must not show up among the user's experiments
        }
        try:
            self._probe = subprocess.Popen(
                [python, _LAUNCHER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=environment,
                bufsize=0,
                start_new_session=True,
            )
        except OSError as error:
            raise VerifyError(f"{python} cannot be run: {error.strerror}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, _type: type | None, _error: BaseException | None, _traceback: TracebackType | None
    ) -> None:
        assert self._probe.stdin and self._probe.stdout
        if not self._is_started:
            self._probe.kill()
        self._probe.stdin.close()
        self._probe.wait()
        self._probe.stdout.close()

    def run(
        self,
        command: Command,
        version: Version,
        tracing: Tracing,
        options: RunOptions,
        on_progress: Callable[[Trace], object] = id,
    ) -> Trace:
        """Raises VerifyError if the interpreter is too old, or the run cannot be confined."""
        if failure := self._start():
            return Trace(outcome=Outcome.LACKING, error=f"{self._python} cannot import torch: {failure}")
        with tempfile.TemporaryDirectory(prefix="codemod-") as folder:
            scratch, canary = Path(folder, "run").resolve(), Path(folder, "canary")
            canary.touch()
            lay_out(scratch, version.root, version.sources)
            job = {
                **asdict(options),
                "scratch": str(scratch),
                "canary": str(canary),
                "root": str(version.root),
                "cwd": str(Path.cwd()),
                "changed": list(map(str, version.changed)),
                "watched": {
                    str(path): [(lines.start, lines.stop) for lines in spans]
                    for path, spans in tracing.watched.items()
                },
                "command": command._replace(script=command.script and str(Path(command.script).resolve())),
                "restores_removed": version.is_original,
                "removed_keywords": version.removed_keywords,
                "tracing": {
                    "steps": tracing.steps + tracing.extra_steps,
                    **{
                        name: getattr(tracing, name)
                        for name in ("until", "overflow", "without_casts", "forced")
                    },
                },
            }
            trace = self._watch(job, scratch / "events.jsonl", tracing.steps, options.timeout, on_progress)
            trace.output = _tail(scratch / "output.txt").replace(str(scratch / "files"), "")
        if trace.outcome is Outcome.REFUSED:
            raise VerifyError(
                f"nothing was run, because the script cannot be put in a sandbox: {trace.error}. "
                "--no-sandbox runs it anyway, free to reach the network and to change your files"
            )
        return trace

    def _start(self) -> str | None:
        if not self._is_started:
            answer = self._answer(_START_SECONDS) or {}
            if "too_old" in answer:
                raise VerifyError(f"verification needs {answer['too_old']} ({self._python}); see --python")
            self._failure = answer.get("failure", "it gave no answer")
            self._is_started = True
        return self._failure

    def _answer(self, seconds: float) -> dict[str, Any] | None:
        """None if there is none yet; empty if the probe has died."""
        assert self._probe.stdout
        if not select.select([self._probe.stdout], [], [], seconds)[0]:
            return None
        line = self._probe.stdout.readline()
        try:
            return dict(json.loads(line or b"{}"))
        except (ValueError, TypeError):
            return self._answer(seconds)  # something printed while the interpreter started

    def _send(self, line: str) -> None:
        assert self._probe.stdin
        os.write(self._probe.stdin.fileno(), f"{line}\n".encode())

    def _watch(
        self,
        job: dict[str, Any],
        events: Path,
        steps: int,
        timeout: float,
        on_progress: Callable[[Trace], object],
    ) -> Trace:
        """Starts the job, and reads its events until it ends, times out or has long had its `steps`."""
        log, deadline, answer, unfinished, has_enough = RunLog(), time.monotonic() + timeout, None, b"", False
        events.touch()
        self._send(json.dumps(job))
        try:
            with events.open("rb") as stream:
                while answer is None and not log.has_ended and time.monotonic() < deadline:
                    answer = self._answer(_POLL_SECONDS)
                    *lines, unfinished = (unfinished + stream.read()).split(b"\n")
                    log.read(map(json.loads, lines))
                    on_progress(trace := log.trace())
                    last = trace.updates[steps - 1 : steps]
                    if not has_enough and last and len(trace.backwards) > last[0].backwards:
                        deadline, has_enough = min(deadline, time.monotonic() + _CHEAP_SECONDS), True
        finally:
            if answer is None:
                self._send("")
                self._answer(_START_SECONDS)
        trace = log.trace()
        if not log.has_ended and answer is not None:
            status = answer.get("status")
            trace.outcome = Outcome.FINISHED if status == 0 else Outcome.ERROR
            trace.error = "" if status == 0 else f"the process ended with status {status}"
        elif not log.has_ended and has_enough:
            trace.outcome = Outcome.STOPPED
        return trace


def _tail(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            stream.seek(max(0, path.stat().st_size - _OUTPUT_TAIL))
            return stream.read().decode(errors="replace")
    except OSError:
        return ""
