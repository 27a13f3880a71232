"""Whatever chain of routes a call takes, the repair allows for what it does, or is withheld."""

import re
import textwrap
from random import Random

import pytest

ROUTES = {
    "helper": ("def {new}(item):\n    {old}(item)\n", "{new}"),
    "alias": ("{new} = {old}\n", "{new}"),
    "partial": ("import functools\n{new} = functools.partial({old})\n", "{new}"),
    "lambda": ("{new} = lambda item: {old}(item)\n", "{new}"),
    "table": ("{new} = {{}}\n{new}['a'] = {old}\n", "{new}['A'.lower()]"),
    "list": (
        "{new}s = []\n{new}s.append({old})\ndef {new}(item):\n    for f in {new}s:\n        f(item)\n",
        "{new}",
    ),
    "namespace": ("import types\n{new} = types.SimpleNamespace(limit={old})\n", "{new}.limit"),
    "method": ("class {new}:\n    def clamp(self, item):\n        {old}(item)\n", "{new}().clamp"),
    "callable": ("class {new}:\n    def __call__(self, item):\n        {old}(item)\n", "{new}()"),
    "registry": (
        "{new}s = {{}}\ndef add_{new}(cls):\n    {new}s[cls.__name__] = cls\n    return cls\n"
        "@add_{new}\nclass {new}:\n    def run_{new}(self, item):\n        {old}(item)\n",
        "{new}s[input()]().run_{new}",
    ),
    "getattr": ("class {new}:\n    def go(self, item):\n        {old}(item)\n", "getattr({new}(), input())"),
    "globals": ("def {new}(item):\n    {old}(item)\n", "globals()[input()]"),
    "closure": ("def {new}(f):\n    def inner(item):\n        f(item)\n    return inner\n", "{new}({old})"),
}
SET_UP = """\
import torch
model = torch.nn.Linear(2, 2).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
"""
LOOP = """\
for epoch in range(4):
    for x in torch.ones(4, 2).cuda():
        optimizer.zero_grad()
        loss = model(x).sum()
{backward}
        optimizer.step()
"""
PLAIN = LOOP.format(backward="        loss.backward()")
APEX = "with amp.scale_loss(loss, optimizer) as scaled:\n    scaled.backward()\n"
seeds = pytest.mark.parametrize("seed", range(30))


def chain(seed, body):
    """Definitions, and a callee that leads through them to the body, which takes `item`."""
    random, code, callee = Random(seed), f"def work(item):\n{textwrap.indent(body, '    ')}\n", "work"
    for index, route in enumerate(random.choices(sorted(ROUTES), k=random.randint(1, 4))):
        added, callee = (part.format(old=callee, new=f"hop{index}") for part in ROUTES[route])
        code += added
    return code, callee


def repaired(project, text):
    project.write("train.py", text)
    result = project.run("apply", "--review")
    assert result.exit_code < 2, result.output
    return project.read("train.py"), result.stdout


@seeds
@pytest.mark.parametrize("given", ["model", "None"])
def test_a_hidden_clip_sees_unscaled_gradients(project, seed, given):
    code, callee = chain(seed, "torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)")
    loop = LOOP.format(backward=textwrap.indent(f"{APEX}{callee}({given})", " " * 8))
    text = f"from apex import amp\n{SET_UP}model, optimizer = amp.initialize(model, optimizer)\n{code}{loop}"
    after, output = repaired(project, text)
    if after == text:
        assert re.search(r"no fix: .*train\.py:\d", output)
    else:
        assert f"scaler.unscale_(optimizer)\n        {callee}(" in after


@seeds
def test_a_hidden_step_is_not_doubled(project, seed):
    code, callee = chain(seed, "item.scheduler.step()")
    owner = (
        "class Owner:\n    def __init__(self):\n"
        "        self.scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 2)\n"
    )
    text = f"{SET_UP}{owner}{code}owner = Owner()\n{PLAIN}    {callee}(owner)\n"
    assert repaired(project, text)[0] == text


@seeds
def test_a_hidden_caller_keeps_its_metric(project, seed):
    code, callee = chain(
        seed, f"{PLAIN}    val_loss = torch.nn.functional.mse_loss(model(x), x)\n    item.step(val_loss)"
    )
    schedulers = "torch.optim.lr_scheduler"
    text = f"{SET_UP}{code}work({schedulers}.StepLR(optimizer, 2))\n"
    if seed == 0:  # with no other caller, the metric goes
        plain = text[: text.index("item.step(val_loss)")] + "item.step(val_loss)\n" + text.splitlines()[-1]
        assert "item.step()" in repaired(project, plain)[0]
    text += f"{callee}({schedulers}.ReduceLROnPlateau(optimizer))\n"
    assert "item.step(val_loss)" in repaired(project, text)[0]


@pytest.mark.parametrize("count", [50, 500])
def test_every_caller_gets_the_scaler(project, count):
    loop = LOOP.format(backward=textwrap.indent(APEX, " " * 8))
    project.write(
        "engine.py",
        f"import torch\nfrom apex import amp\ndef fit(model, optimizer):\n{textwrap.indent(loop, '    ')}",
    )
    script = f"from apex import amp\nfrom engine import fit\n{SET_UP}"
    script += "model, optimizer = amp.initialize(model, optimizer)\n"
    for number in range(count):
        project.write(f"run_{number}.py", f"{script}fit(model, optimizer)\n")
    assert project.run("apply", "--select", "apex-amp").exit_code == 0
    assert all("fit(model, optimizer, scaler)" in project.read(f"run_{n}.py") for n in range(count))
