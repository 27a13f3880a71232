"""One run: enters the sandbox, and starts the script's processes as its launcher or its shell would."""

from __future__ import annotations

import json
import os
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any, NoReturn

from . import launchers, sandbox
from .events import Events
from .launchers import Command
from .mirror import Mirror

_LAUNCH = str(Path(__file__).with_name("launch.py"))


def run(job: dict[str, Any]) -> NoReturn:
    scratch = Path(job["scratch"])
    _redirect_streams(scratch / "output.txt")
    try:
        if job["sandbox"]:
            sandbox.enter(scratch, Path(job["canary"]), allow_network=job["allow_network"])
        else:
            sandbox.apply_landlock(scratch, allow_network=True)
    except sandbox.NoSandbox as error:
        Events(scratch / "events.jsonl", 0).finish("refused", message=str(error))
    job["launch"] = [_LAUNCH, str(scratch / "job.json")]
    (scratch / "job.json").write_text(json.dumps(job))
    os.environ["TMPDIR"] = tempfile.tempdir = str(scratch / "tmp")
    if job["sandbox"] and not job["allow_network"]:
        os.environ["HF_HUB_OFFLINE"] = "1"  # it takes what is cached, without retrying the hub first
    mirror = Mirror(scratch / "files")
    os.chdir(mirror.opened_up(job["cwd"]))
    os.environ["PWD"] = str(Path.cwd())
    command = Command(*job["command"])
    if command.script and command.script.endswith((".sh", ".bash")):
        _run_shell_script(job, mirror.of(command.script), list(command.arguments))
    _start(job, command)


def run_for_shell(job: dict[str, Any], words: list[str]) -> NoReturn:
    """Runs a Python command of a shell script, or one that a script starts."""
    command = launchers.parse(words)
    if command:
        _start(job, command)
    os.execv(
        sys.executable,
        [sys.executable, *([] if words[0].startswith("python") else ["-m", words[0]]), *words[1:]],
    )


def _redirect_streams(output: Path) -> None:
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    log = os.open(output, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)


def _run_shell_script(job: dict[str, Any], script: str, arguments: list[str]) -> NoReturn:
    """Runs it and its background jobs in bash, where `python` and the launchers lead back to the probe."""
    shims = Path(job["scratch"], "bin")
    shims.mkdir()
    for name in launchers.PROGRAMS:
        words = shlex.join([sys.executable, *job["launch"], "command", name])
        (shims / name).write_text(f'#!/bin/sh\nexec {words} "$@"\n')
        (shims / name).chmod(0o755)
    os.environ["PATH"] = f"{shims}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    os.execvp("bash", ["bash", "-c", 'trap wait EXIT; . "$0"', script, *arguments])


def _start(job: dict[str, Any], command: Command) -> NoReturn:
    from . import distributed, process  # they import torch, which a command such as `python -c` does not need

    os.environ.update(command.environment)
    if from_parent := os.environ.get(distributed.JOB_VARIABLE):  # the script has started this command
        job.update(json.loads(from_parent))
        processes = command.processes
    else:
        processes = 0 if job["spawns"] else job["nproc"] or command.processes
    if processes or not from_parent:
        job["devices"] = max(job["nproc"], command.processes, 1)
        job["group"] = tempfile.mkdtemp()
    os.environ[distributed.JOB_VARIABLE] = json.dumps({name: job[name] for name in ("devices", "group")})
    others = []
    for rank in range(1, processes):
        if (child := os.fork()) == 0:
            process.run_script(job, command, rank, processes)
            os._exit(0)
        others.append(child)
    process.run_script(job, command, 0, processes)
    statuses = [os.waitpid(child, 0)[1] for child in others]
    os._exit(any(statuses))
