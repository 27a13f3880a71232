"""Habits of real repositories: home-made launchers, helper processes and unused imports."""

import pytest

from codemods.findings import Promise

LOOP = """\
import os, subprocess, sys, torch
from torch import nn

def train(model):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    for x in torch.randn(5, 8, 4):
        optimizer.zero_grad()
        model(x.cuda()).square().mean().backward()
        optimizer.step()
"""
PLAIN = f"{LOOP}\ntrain(nn.Linear(4, 1).cuda())\n"
RANK = f"""{LOOP}
if sys.argv[1:]:
    torch.cuda.set_device(int(os.environ["RANK"]))
    torch.distributed.init_process_group("nccl", world_size=torch.cuda.device_count())
    train(nn.parallel.DistributedDataParallel(nn.Linear(4, 1).cuda()))
    sys.exit()
"""
OWN_LAUNCHER = f"""{RANK}
ranks = [
    subprocess.Popen([sys.executable, __file__, "rank"], env={{**os.environ, "RANK": str(rank)}})
    for rank in range(torch.cuda.device_count())
]
for rank in ranks:
    rank.wait()
"""
RELAUNCHER = f"""{RANK}
subprocess.run([sys.executable, "-m", "torch.distributed.run", "--nproc_per_node=2", __file__, "rank"])
"""


def test_apex_imports_that_are_never_used(compare):
    result = compare("from apex.multi_tensor_apply import multi_tensor_applier\n" + PLAIN, PLAIN)
    assert result.judgement.verdict == "equivalent"


@pytest.mark.parametrize(("script", "nproc"), [(OWN_LAUNCHER, 2), (RELAUNCHER, 0)], ids=["own", "torchrun"])
def test_ranks_that_are_started_as_subprocesses(run_once, script, nproc):
    trace = run_once(script, nproc=nproc, spawns=bool(nproc))
    assert (len(trace.updates), len(trace.peers)) == (5, 1), trace.output


def test_a_helper_may_fail_without_ending_the_run(project, compare):
    project.write("score.py", "raise SystemExit(3)\n")
    script = f"{PLAIN}assert subprocess.run([sys.executable, 'score.py']).returncode == 3\n"
    result = compare(script, script + "\n")
    assert (result.judgement.verdict, result.after.outcome) == ("equivalent", "finished")


def test_a_loader_workers_error_is_named_with_its_line(compare):
    script = """\
import torch
def collate(batch):
    raise ValueError("no such label")
list(torch.utils.data.DataLoader([1], collate_fn=collate, num_workers=1))
"""
    assert compare(script, script).before.failure == "ValueError: no such label (train.py:3)"


def test_ranks_write_into_one_folder_at_once(compare, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    for number in range(2000):
        (cache / str(number)).touch()
    script = f"""{LOOP}
torch.distributed.init_process_group("nccl")
torch.distributed.barrier()
open("{cache}/0", "a").close()
assert len(os.listdir("{cache}")) == 2000
train(nn.parallel.DistributedDataParallel(nn.Linear(4, 1).cuda()))
"""
    result = compare(script, script + "\n", nproc=2)
    assert result.judgement.verdict == "equivalent", result.judgement.reason


def test_an_error_is_named_without_terminal_styles(compare):
    script = r'raise ValueError("do \x1b[1mnot\x1b[0m load")'
    assert compare(script, script).before.error == "ValueError: do not load"


@pytest.mark.parametrize(("delay", "verdict"), [("is_early", "equivalent"), ("False", "repaired")])
def test_apex_hides_earlier_gradients_from_ddp_unless_unscaling_is_delayed(compare, delay, verdict):
    script = """\
import contextlib, torch
from apex import amp
torch.distributed.init_process_group("nccl")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1).cuda())
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
amp.initialize(model, optimizer)
for batches in torch.randn(4, 2, 8, 4).cuda():
    optimizer.zero_grad()
    for x, is_early in zip(batches, (True, False)):
        with model.no_sync() if is_early else contextlib.nullcontext():
            loss = model(x).square().mean()
            BACKWARD
    optimizer.step()
"""
    scaled = f"with amp.scale_loss(loss, optimizer, delay_unscale={delay}) as scaled: scaled.backward()"
    before, after = (script.replace("BACKWARD", line) for line in (scaled, "loss.backward()"))
    assert compare(before, after, [Promise.FLOAT32], nproc=2).judgement.verdict == verdict
