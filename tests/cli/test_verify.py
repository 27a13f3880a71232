import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
import torch


@pytest.fixture(autouse=True)
def own_interpreter(monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)


def test_report_and_plot_from_an_environment_without_this_package(project, tmp_path, monkeypatch):
    venv.create(tmp_path / "env")
    packages = next((tmp_path / "env").glob("lib/*/site-packages"))
    (packages / "torch.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "env"))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    check = "import importlib.util, sys\nassert sys.argv[1:] == ['--flag']\n"
    check += "assert not importlib.util.find_spec('codemods')\n"
    project.write("train.py", check + project.faulty)
    result = project.run("verify", "train.py", "--device", "simulated", "--plot", "runs.png", "--", "--flag")
    assert result.exit_code == 0, result.output
    assert result.stdout.startswith("Ran on a simulated CUDA device")
    assert ["learning", "rate", "-", "0.1", "->", "0.01"] in [
        line.split() for line in result.stdout.splitlines()
    ]
    assert "repaired: the original fails with AttributeError" in result.stdout
    assert "Running the rewrite" in result.stderr
    assert Path("runs.png").read_bytes().startswith(b"\x89PNG")
    assert project.read("train.py") == check + project.faulty


def test_a_module_against_a_revision(project):
    project.write("kit/__init__.py", "")
    project.write("kit/train.py", project.repaired)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "first"]):
        subprocess.run(["git", *command], check=True)
    project.write("kit/train.py", project.repaired.replace("        optimizer.zero_grad()\n", ""))
    result = project.run("verify", "-m", "kit.train", "--against", "HEAD", "--format", "json", "--steps", "3")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["verdict"], report["step"]) == (1, "broken", 2)
    assert report["device"] == ("cuda" if torch.cuda.is_available() else "simulated")
    assert len(report["after"]["updates"]) == 12
    assert project.run("verify", "-m", "kit.train", "--against", "no-such-revision").exit_code == 2


def test_apply_writes_only_on_a_good_verdict(project):
    source = "import sys; open(sys.argv[1])\n" + project.faulty
    project.write("train.py", source)
    assert project.run("apply", "--verify", "train.py 'no such data'").exit_code == 3
    assert project.read("train.py") == source
    assert project.run("apply", "--verify", "train.py train.py").exit_code == 0
    assert project.read("train.py").endswith(project.repaired)


UNZEROED = """\
def {name}():
    model = torch.nn.Linear(2, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for x in torch.randn(3, 2):
        model(x).sum().backward()
        optimizer.step()
"""
TWO_LOOPS = f"""\
import sys, torch
{UNZEROED.format(name="first")}{UNZEROED.format(name="second")}
if sys.argv[1] == "first":
    first()
else:
    second()
"""


def test_apply_writes_only_the_fixes_that_the_run_reaches(project):
    project.write("train.py", TWO_LOOPS)
    project.write("other.py")
    result = project.run("apply", "--verify", "train.py second")
    assert result.exit_code == 1, result.output
    assert "train.py:7: gradients-never-zeroed: its code did not run" in result.stdout
    assert result.stdout.count("repaired: ") == 2
    assert [part.count("zero_grad") for part in project.read("train.py").split("def ")] == [0, 0, 1]
    assert project.read("other.py") == project.faulty

    before = project.files()
    result = project.run("apply", "--verify", "train.py second")
    assert (result.exit_code, project.files()) == (3, before)
    assert "inconclusive: the run does not reach the changed code" in result.stdout

    result = project.run("apply", "--verify", "other.py")
    assert result.stdout.count("repaired: ") == 1
    assert (project.read("other.py"), project.read("train.py").count("zero_grad")) == (project.repaired, 1)


def test_apply_leaves_out_mixed_precision_that_was_off(project):
    source = """\
import sys, torch
from apex import amp
model = torch.nn.Linear(2, 1).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model, optimizer = amp.initialize(model, optimizer, enabled="--fp16" in sys.argv)
for x in torch.randn(3, 2).cuda():
    optimizer.zero_grad()
    loss = model(x).sum()
    with amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    optimizer.step()
"""
    project.write("train.py", source)
    project.write("requirements.txt", "apex\nnumpy\n")
    before = project.files()
    result = project.run("apply", "--review", "--verify", "train.py")
    assert (result.exit_code, project.files()) == (3, before)
    assert "apex-amp: mixed precision was off" in result.stdout
    assert project.run("apply", "--review", "--verify", "train.py --fp16").exit_code == 0
    assert "apex" not in project.read("train.py") + project.read("requirements.txt")


def test_an_interpreter_without_torch(project, tmp_path):
    venv.create(tmp_path / "bare")
    project.write("train.py")
    result = project.run("verify", "train.py", "--python", str(tmp_path / "bare"))
    assert result.exit_code == 3
    assert "cannot import torch" in result.stdout


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_cuda_is_never_faked(project):
    project.write("train.py")
    result = project.run(
        "verify", "train.py", "--device", "cuda", "--format", "json", "--python", sys.executable
    )
    assert (result.exit_code, json.loads(result.stdout)["device"]) == (3, None)


@pytest.mark.parametrize("arguments", [[], ["missing.py"], ["train.py", "--python", "no-such-python"]])
def test_usage_errors(project, arguments):
    project.write("train.py")
    assert project.run("verify", *arguments).exit_code == 2
