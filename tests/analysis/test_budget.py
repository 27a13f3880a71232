"""A search that is cut short, or that meets a broken file, never supports an edit."""

import pytest

from codemods.analysis import budget
from codemods.analysis.budget import Budget, Limit

ENGINE = """\
from torch.nn.functional import mse_loss
from data import batches, val_x, val_y
class Engine:
    def fit(self, model, optimizer, scheduler):
        for epoch in range(4):
            for x, y in batches:
                mse_loss(model(x), y).backward()
                optimizer.step()
            val_loss = mse_loss(model(val_x), val_y)
            scheduler.step(val_loss)
"""
SCRIPT = """\
import torch
from engine import Engine
model = torch.nn.Linear(1, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
Engine().fit(model, optimizer, torch.optim.lr_scheduler.{})
"""
STEADY, PLATEAU = SCRIPT.format("StepLR(optimizer, 2)"), SCRIPT.format("ReduceLROnPlateau(optimizer)")


def keeps_the_metric(project):
    project.run("apply", "--review")
    return "scheduler.step(val_loss)" in project.read("engine.py")


@pytest.fixture(autouse=True)
def _engine(project):
    project.write("engine.py", ENGINE)
    project.write("steady.py", STEADY)


def test_with_all_callers_in_sight_the_metric_goes(project):
    assert not keeps_the_metric(project)


def test_a_caller_that_cannot_be_parsed(project):
    project.write("plateau.py", PLATEAU + "print 'done'\n")
    assert keeps_the_metric(project)


@pytest.mark.parametrize("is_screened", [False, True])
def test_a_caller_among_more_files_than_may_be_read(project, monkeypatch, is_screened):
    monkeypatch.setattr(budget, "_LARGE_PROJECT_BYTES", 0 if is_screened else 10**9)
    for number in range(10):
        project.write(f"steady_{number}.py", STEADY + "#" * 500_000)
    project.write("plateau.py", PLATEAU)
    assert keeps_the_metric(project)


def test_a_fix_that_rests_on_a_search_cut_short_is_withheld(project, monkeypatch):
    helpers = "".join(f"def level_{n}():\n    level_{n + 1}()\n" for n in range(5))
    project.write("train.py", f"{helpers}def level_5():\n    pass\n{project.faulty}        level_0()\n")
    assert "no fix" not in project.run("check", "train.py").stdout
    allowance = Budget.allowance
    monkeypatch.setattr(
        Budget, "allowance", lambda b, limit: 3 if limit is Limit.DEPTH else allowance(b, limit)
    )
    assert "leads to more code than can be followed" in project.run("check", "train.py").stdout
