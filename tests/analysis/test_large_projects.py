"""A large project is searched for stores by their bytes. These must be found as in a small one."""

from pathlib import Path

import pytest

from codemods.analysis.classes import Classes

CASE = Path(__file__).parents[2] / "golden/scheduler-given-metric/keep-set-in-brackets/before"
USER = """\
import torch
from trainer import Trainer

from factory import make

trainer: Trainer = make(model)
new = torch.optim.lr_scheduler.ReduceLROnPlateau(trainer.optimizer)
{}
trainer.fit(loader)
"""
STORES = [
    "trainer.scheduler\t= new",
    "trainer.scheduler \\\n    = new",
    "trainer.\\\n    scheduler = new",
    "trainer.scheduler: 'Plateau' = new",
    "[best, trainer.scheduler] = 0, new",
    "trainer.scheduler, state['best'] = new, 0",
    "(\n    trainer.scheduler,  # replaced\n    best,\n) = new, 0",
    "setattr(trainer, 'scheduler', new)",
]


@pytest.mark.parametrize("statement", [*STORES, "print(trainer.scheduler, end='')"])
def test_a_store_from_outside_holds_the_fix_back(project, monkeypatch, statement):
    monkeypatch.setattr(Classes, "_is_large_project", True)
    project.load(CASE)
    project.write("finetune.py", USER.format(statement))
    assert ("scheduler-given-metric" in project.run("check").stdout) is (statement not in STORES)
