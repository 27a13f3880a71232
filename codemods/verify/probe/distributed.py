"""Lets the run's processes find each other on this machine, whatever address and backend the script names."""

from __future__ import annotations

import argparse
import inspect
import itertools
import json
import multiprocessing.spawn
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlparse

import torch
from torch import distributed

from . import launchers
from .events import Events, Unsupported
from .patching import around

JOB_VARIABLE = "CODEMOD_VERIFY_GROUP"
"""Tells workers what the processes of one command share."""
_Original = Callable[..., Any]


def act_as_launcher(rank: int, processes: int) -> None:
    """Tells the script its rank as torchrun does, and as `--local_rank` if it has that option."""
    ranks = dict.fromkeys(("RANK", "LOCAL_RANK"), str(rank))
    sizes = dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE"), str(processes))
    os.environ.update(ranks, **sizes, GROUP_RANK="0", MASTER_ADDR="127.0.0.1", MASTER_PORT="29500")

    def parse(original: _Original, parser: argparse.ArgumentParser, *arguments: Any, **options: Any) -> Any:
        for action in parser._actions:
            if action.dest == "local_rank":
                action.default, action.required = rank, False
        return original(parser, *arguments, **options)

    around(argparse.ArgumentParser, "parse_known_args", parse)


def trace_workers(launch: list[str], events: Events, processes: int) -> None:
    """Has each process that `multiprocessing` spawns start through the probe, by the command `launch`."""

    def command_line(original: _Original, **options: Any) -> list[str]:
        python, *_, code, marker = original(**options)
        return [python, *launch, "worker", code, marker]

    def start(original: _Original, *arguments: Any, **options: Any) -> Any:
        if processes > 1 and not distributed.is_initialized():
            events.finish("spawns", message="the script starts its own processes")
        return original(*arguments, **options)

    around(multiprocessing.spawn, "get_command_line", command_line)
    around(sys.modules["torch.multiprocessing.spawn"], "start_processes", start)
    vars(torch.multiprocessing)["start_processes"] = sys.modules[
        "torch.multiprocessing.spawn"
    ].start_processes


def trace_subprocesses(launch: list[str], processes: int) -> None:
    """Has torch scripts that `subprocess` starts go through the probe, as a home-made launcher's ranks do."""
    shared = json.loads(os.environ[JOB_VARIABLE])

    def start(original: _Original, child: Any, args: Any, *arguments: Any, **options: Any) -> None:
        words = list(map(os.fsdecode, args)) if isinstance(args, (list, tuple)) else []
        if words and not options.get("shell") and _runs_torch(words, Path(options.get("cwd") or "")):
            args = [sys.executable, *launch, "command", *words]
            told = {**shared, "is_duplicate": processes > 1 and not distributed.is_initialized()}
            options["env"] = {**(options.get("env") or os.environ), JOB_VARIABLE: json.dumps(told)}
        original(child, args, *arguments, **options)

    around(subprocess.Popen, "__init__", start)


def _runs_torch(words: list[str], folder: Path) -> bool:
    """Other helpers are left alone: they would start slowly, and their failures would end the run."""
    command = launchers.parse(words) if launchers.starts_python(words[0]) else None
    if command is None or words[1:2] == [str(Path(__file__).with_name("launch.py"))]:
        return False
    script = folder / (command.script or "")
    return bool(command.processes) or (script.is_file() and b"torch" in script.read_bytes())


def meet_in(folder: Path, events: Events, processes: int, *, is_simulated: bool, is_duplicate: bool) -> None:
    """Makes each default process group meet through a file. On the simulated device gloo plays NCCL.

    `is_duplicate` says that several ranks each ran the script that has started this process.
    """
    numbers = itertools.count()

    def named(original: _Original, arguments: Any, options: Any) -> dict[str, Any]:
        given = dict(inspect.signature(original).bind(*arguments, **options).arguments)
        if is_simulated:
            given["backend"] = "gloo"
            given = {name: value for name, value in given.items() if name not in ("device_id", "pg_options")}
        return given

    def initialize(original: _Original, *arguments: Any, **options: Any) -> Any:
        if is_duplicate:
            events.finish("spawns", message="the script starts its own processes")
        given = named(original, arguments, options)
        in_address = dict(parse_qsl(urlparse(given.pop("init_method", None) or "").query))
        for name, default in (("rank", 0), ("world_size", 1)):
            if given.get(name) in (None, -1):
                given[name] = int(in_address.get(name) or os.environ.get(name.upper()) or default)
        size, events.rank = given["world_size"], given["rank"]
        if size > max(processes, 1) and not multiprocessing.parent_process():
            raise Unsupported(f"the script waits for {size} processes; pass --nproc {size}")
        given["store"] = torch._C._distributed_c10d.FileStore(str(folder / f"group-{next(numbers)}"), size)
        return original(**given)

    def new_group(original: _Original, *arguments: Any, **options: Any) -> Any:
        return original(**named(original, arguments, options))

    def barrier(original: _Original, *arguments: Any, **options: Any) -> Any:
        return original(*arguments, **({**options, "device_ids": None} if is_simulated else options))

    os.environ["GLOO_SOCKET_IFNAME"] = os.environ["NCCL_SOCKET_IFNAME"] = (
        "lo0" if sys.platform == "darwin" else "lo"
    )
    for name, wrapper in (("init_process_group", initialize), ("new_group", new_group), ("barrier", barrier)):
        around(distributed, name, wrapper)
