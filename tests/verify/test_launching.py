"""Scripts that start through a launcher, spawn their ranks, or are no Python file."""

import json

import pytest

from codemods.verify.probe.launchers import Command, parse

TRAIN = """\
import argparse, os, torch
from torch import nn

def train(rank, /, **group):
    torch.cuda.set_device(rank)
    torch.distributed.init_process_group("nccl", **group)
    model = nn.Sequential(nn.Linear(4, 8), nn.SyncBatchNorm(8), nn.Linear(8, 1)).to(f"cuda:{rank}")
    model = nn.parallel.DistributedDataParallel(model, device_ids=[rank])
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    for x in torch.randn(5, 8, 4):
        optimizer.zero_grad()
        model(x.cuda(rank)).square().mean().backward()
        optimizer.step()
    torch.distributed.barrier(device_ids=[rank])
"""
LAUNCHED = f"""{TRAIN}
parser = argparse.ArgumentParser()
parser.add_argument("--local_rank", type=int, required=True)
train(parser.parse_args().local_rank)
"""
SPAWNED = f"""{TRAIN}
def work(rank):
    train(rank, init_method="tcp://localhost:23456", rank=rank, world_size=torch.cuda.device_count())

if __name__ == "__main__":
    torch.multiprocessing.spawn(work, nprocs=torch.cuda.device_count())
"""
WRAPPER = "    model = nn.parallel.DistributedDataParallel(model, device_ids=[rank])\n"


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ("python3 -u -W ignore train.py --lr 1", Command("train.py", None, ["--lr", "1"])),
        ("python -m pkg.train -m x", Command(None, "pkg.train", ["-m", "x"])),
        ("python -c pass", None),
        (
            "torchrun --standalone --nproc-per-node 8 train.py a.py",
            Command("train.py", None, ["a.py"], 2, []),
        ),
        ("python -m torch.distributed.launch --use_env train.py", Command("train.py", None, [], 1, [])),
        ("torchrun --nproc_per_node=gpu -m pkg.train", Command(None, "pkg.train", [], 1, [])),
        (
            "accelerate launch --mixed_precision=fp16 train.py",
            Command("train.py", None, [], 0, [("ACCELERATE_MIXED_PRECISION", "fp16")]),
        ),
        ("accelerate config", None),
    ],
)
def test_command_lines(line, command):
    assert parse(line.split()) == command


@pytest.mark.parametrize(
    "script",
    [LAUNCHED, TRAIN + "train(0)\n", TRAIN + "train(int(os.getenv('LOCAL_RANK')))\n"],
    ids=["option", "no-rank", "variable"],
)
def test_a_script_for_a_launcher_runs_as_one_process(compare, script):
    result = compare(script, script + "\n")
    assert (result.judgement.verdict, result.after.peers) == ("equivalent", [])


def test_two_ranks_keep_equal_weights(compare):
    result = compare(LAUNCHED, LAUNCHED + "\n", nproc=2)
    assert result.judgement.verdict == "equivalent", result.before.output
    (peer,) = result.after.peers
    assert peer.backwards[0].loss != result.after.backwards[0].loss
    assert peer.updates[-1].checksum == result.after.updates[-1].checksum


def test_ranks_that_drift_apart(compare):
    result = compare(LAUNCHED, LAUNCHED.replace(WRAPPER, ""), nproc=2)
    assert (result.judgement.verdict, result.judgement.reason) == ("broken", "the ranks' weights differ")


def test_spawned_ranks_are_traced(compare):
    result = compare(SPAWNED, "raise SystemExit(0)", nproc=2)
    assert [len(trace.updates) for trace in (result.before, *result.before.peers)] == [5, 5]


def test_an_error_in_another_rank_is_the_runs(compare):
    result = compare(LAUNCHED, LAUNCHED.replace("    for x in", "    1 / (1 - rank)\n    for x in"), nproc=2)
    assert result.judgement.verdict == "broken"
    assert "ZeroDivisionError" in result.judgement.reason


def test_a_group_that_would_wait_for_ever(compare):
    script = TRAIN + "train(0, world_size=4)\n"
    assert "pass --nproc 4" in compare(script, script).judgement.reason


def test_the_command_in_a_shell_script(project, run_once):
    project.write("train.log", "old")
    lines = (
        "set -e",
        "mkdir out",
        "N=$(python -c 'print(2)')",
        'torchrun --nproc_per_node=$N "$1" > train.log &',
    )
    project.write("run.sh", "\n".join(lines))
    trace = run_once(LAUNCHED, ("run.sh", None, ["train.py"]))
    assert (trace.outcome, len(trace.updates), len(trace.peers)) == ("finished", 5, 1), trace.output
    assert not (project.root / "out").exists()
    assert project.read("train.log") == "old"


def test_a_notebook(project):
    cells = [
        "%matplotlib inline\nfiles = !ls\ndisplay(len(files))",
        f"%%time\n{project.faulty}",
        "%time print(1)",
    ]
    notebook = {"cells": [{"cell_type": "code", "source": source} for source in cells], "nbformat": 4}
    project.write("train.ipynb", json.dumps(notebook))
    assert (
        json.loads(project.run("verify", "train.ipynb", "--format", "json").stdout)["verdict"] == "repaired"
    )


def test_an_old_torch_is_refused(project, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("__version__ = '2.1.2+cpu'")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    result = project.run("verify", str(project.write("train.py")))
    assert result.exit_code == 2
    assert "needs torch 2.4 or later, and this is 2.1.2+cpu" in result.stderr
