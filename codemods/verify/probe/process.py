"""One process of the user's script: seeded, traced, and with its writes redirected to the mirror."""

from __future__ import annotations

import builtins
import contextlib
import importlib
import json
import multiprocessing.process
import os
import random
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from . import coverage, distributed, failures, redirection, simulator
from .events import Events, flush_output
from .launchers import Command
from .mirror import Mirror
from .patching import around
from .stand_ins import apex, removed
from .tracing.tracer import Tracer


def run_script(job: dict[str, Any], command: Command, rank: int, processes: int) -> None:
    """Runs the script as one of `processes` ranks, or with no launcher if that is 0."""
    process = _Process(job, rank, processes)
    _seed(rank)
    process.guarded(_run, command, process.mirror)
    process.guarded(_wait_for_workers)
    flush_output()


def run_worker(job: dict[str, Any], code: str) -> None:
    """Runs the code with which `multiprocessing` starts a spawned process."""
    _Process({**job, **json.loads(os.environ[distributed.JOB_VARIABLE])}, 0, 0)
    exec(code, {})


class _Process:
    def __init__(self, job: dict[str, Any], rank: int, processes: int) -> None:
        scratch = Path(job["scratch"])
        self.mirror = mirror = Mirror(scratch / "files")
        self._events = events = Events(scratch / "events.jsonl", rank)
        try:
            self._is_simulated = _prepare_device(job["device"], job["devices"])
            events.emit(
                "start", device="simulated" if self._is_simulated else "cuda", torch=torch.__version__
            )
            Tracer(events, mirror, **job["tracing"]).install()
            redirection.install(mirror, job["root"])
            if processes:
                distributed.act_as_launcher(rank, processes)
            if torch.distributed.is_available():
                distributed.meet_in(
                    Path(job["group"]),
                    events,
                    job["devices"] if "is_duplicate" in job else processes,
                    is_simulated=self._is_simulated,
                    is_duplicate=job.get("is_duplicate", False),
                )
                distributed.trace_subprocesses(job["launch"], processes)
                distributed.trace_workers(job["launch"], events, processes)
            around(multiprocessing.process.BaseProcess, "run", self._run_child)
            around(sys.modules["torch.multiprocessing.spawn"], "_wrap", self._run_spawned)
            apex.install(events)
            if job["restores_removed"]:
                removed.install(events, job["removed_keywords"])
            coverage.watch_files(events, mirror, job["changed"])
            coverage.LineWatcher(events, mirror, job["watched"]).install()
        except Exception as error:
            events.finish("unsupported", message=f"{error} (torch {torch.__version__})")

    def guarded(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Calls the function, and ends the run if it fails."""
        try:
            function(*arguments)
        except BaseException as error:
            if not isinstance(error, SystemExit) or error.code not in (None, 0):
                self._events.finish(**failures.report(error, self.mirror, is_simulated=self._is_simulated))

    def _run_child(self, original: Callable[..., Any], child: Any) -> None:
        _seed(sum(child._identity[-1:]))
        self.guarded(original, child)

    def _run_spawned(self, original: Callable[..., Any], function: Any, *arguments: Any) -> None:
        """torch would catch the worker's error, and raise only its text in the parent."""
        original(lambda *given: self.guarded(function, *given), *arguments)


def _prepare_device(wanted: str, count: int) -> bool:
    """Returns whether the device is simulated."""
    if wanted != "simulated" and torch.cuda.is_available() and torch.cuda.device_count() >= count:
        return False
    if wanted == "cuda":
        raise RuntimeError(
            "torch finds no CUDA device" if count == 1 else f"torch finds fewer than {count} CUDA devices"
        )
    simulator.install(count)
    return True


def _seed(seed: int) -> None:
    random.seed(seed)
    torch.manual_seed(seed)
    with contextlib.suppress(ImportError):
        importlib.import_module("numpy").random.seed(seed)
        # `RandomState()` and `default_rng()` take their entropy from here.
        generators = importlib.import_module("numpy.random.bit_generator")
        vars(generators)["randbits"] = random.Random(seed).getrandbits


def _run(command: Command, mirror: Mirror) -> None:
    if command.module:
        sys.argv = [command.module, *command.arguments]
        sys.path.insert(0, str(Path.cwd()))
        runpy.run_module(command.module, run_name="__main__", alter_sys=True)
        return
    script = mirror.of(command.script or "")
    sys.argv = [script, *command.arguments]
    sys.path.insert(0, str(Path(script).parent))
    if script.endswith(".ipynb"):  # the mirror holds its code, with the magics masked
        os.chdir(Path(script).parent)
        vars(builtins).update(__magic__=_SkippedMagic(), get_ipython=_SkippedMagic(), display=print)
    runpy.run_path(script, run_name="__main__")


class _SkippedMagic(list):  # type: ignore[type-arg]
    """What a magic or a shell command of a notebook gives: no lines, whatever is asked of it."""

    def __call__(self, *_: Any, **__: Any) -> _SkippedMagic:
        return self

    def __getattr__(self, _name: str) -> _SkippedMagic:
        return self


def _wait_for_workers() -> None:
    """As Python does when it exits."""
    for child in multiprocessing.active_children():
        if not child.daemon:
            child.join()
