import contextlib
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

WRITES = """\
import numpy, os, pathlib, shutil, sqlite3, tarfile, torch
home = pathlib.Path({home!r})
torch.save([1], "best.pt")
assert torch.load("best.pt") == [1]
torch.save([2], home / "elsewhere/best.pt")
assert torch.load(home / "elsewhere/best.pt") == [2]
with open("log.txt", "a") as log:
    log.write("more")
assert pathlib.Path("log.txt").read_text() == "old more"
(home / "project/log.txt").write_text("absolute")
assert open("log.txt").read() == "absolute"
shutil.copy("log.txt", "../elsewhere/notes.txt")
os.replace("../elsewhere/notes.txt", "linked/notes.txt")
assert sorted(os.listdir(home / "elsewhere")) == ["best.pt"]
shutil.rmtree("runs")
os.makedirs("runs/new")
os.makedirs(home / "fresh/deep")
assert os.path.isdir(home / "fresh/deep")
os.chmod("best.pt", 0o400)
with tarfile.open(home / "fresh/data.tar", "w") as archive:
    archive.add("data")
    assert archive.getmember("data/train/samples.bin").isfile()
numpy.savetxt(home / "elsewhere/table.txt", [1])
sqlite3.connect("empty.db").execute("create table t (c)")
assert pathlib.Path("data/train/samples.bin").resolve().is_relative_to(pathlib.Path.cwd())
pathlib.Path(__file__).resolve().with_name("beside.txt").write_text("new")
assert [path.name for path in pathlib.Path("data").rglob("*.bin")] == ["samples.bin"]
assert os.stat("data/train/samples.bin").st_ino == {inode}, "the dataset was copied"
"""


def test_the_script_sees_its_writes_and_the_user_does_not(project, compare):
    home = project.root.parent
    for name in ("best.pt", "log.txt", "runs/1/events", "../elsewhere/best.pt", "../target/notes.txt"):
        project.write(name, "old ")
    project.write("empty.db", b"")
    (project.root / "linked").symlink_to(home / "target")
    dataset = project.write("data/train/samples.bin", b"0" * 1000)
    script = WRITES.format(home=str(home), inode=dataset.stat().st_ino) + project.repaired
    project.write("train.py", script)
    before = project.files(home), sorted(home.rglob("*"))
    result = compare(script, script)
    assert result.judgement.verdict == "equivalent", result.before.output
    assert (project.files(home), sorted(home.rglob("*"))) == before


def test_a_child_process_changes_nothing_either(project, compare):
    checkpoint = project.write("best.pt", "old")
    commands = f"echo new > best.pt; chmod 400 best.pt; touch -t 200101010000 {checkpoint}; rm {checkpoint}"
    script = f"import os; os.system({commands!r})\n" + project.repaired
    before = checkpoint.stat()
    assert compare(script, script).judgement.verdict == "equivalent"
    after = checkpoint.stat()
    assert (checkpoint.read_text(), after.st_mode, after.st_mtime) == ("old", before.st_mode, before.st_mtime)


@linux_only
def test_a_dataset_in_shared_memory_is_read_and_kept(project, compare):
    with tempfile.NamedTemporaryFile("w", dir="/dev/shm") as dataset:
        print("samples", end="", file=dataset, flush=True)
        script = f"import os; os.system('echo new > {dataset.name}; rm {dataset.name}')\n"
        script += f"assert open({dataset.name!r}).read() == 'samples'\n"
        script += "import torch; list(torch.utils.data.DataLoader(range(4), num_workers=1))\n"
        assert compare(*[script + project.repaired] * 2).judgement.verdict == "equivalent"
        assert Path(dataset.name).read_text() == "samples"


@contextlib.contextmanager
def tracker(kind):
    """A server of ours outside the run, and a line that sends it something."""
    family, protocol, address = {
        "tcp": (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
        "udp": (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
        "unix": (socket.AF_UNIX, socket.SOCK_STREAM, f"/tmp/{uuid.uuid4().hex}"),
    }[kind]
    with socket.socket(family, protocol) as server:
        server.bind(address)
        if protocol == socket.SOCK_STREAM:
            server.listen()
        client = f"s = socket.socket({family:d}, {protocol:d}); s.connect({server.getsockname()!r})"
        try:
            yield server, f"import socket; {client}; s.send(b'loss')"
        finally:
            if kind == "unix":
                Path(address).unlink()


@pytest.mark.parametrize("allow_network", [False, True])
@pytest.mark.parametrize("kind", ["tcp", "udp", "unix"])
def test_a_tracker_is_reached_only_with_allow_network(project, compare, kind, allow_network):
    with tracker(kind) as (server, line):
        script = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {line!r}])\n"
        result = compare(*[script + project.repaired] * 2, allow_network=allow_network)
        assert result.judgement.verdict == "equivalent"
        assert bool(select.select([server], [], [], 0)[0]) == allow_network


def test_a_failed_download_is_inconclusive_with_advice(project, compare):
    with tracker("tcp") as (server, _):
        script = (
            f"import urllib.request; urllib.request.urlopen('http://127.0.0.1:{server.getsockname()[1]}')\n"
        )
        judgement = compare(*[script + project.repaired] * 2).judgement
    assert judgement.verdict == "inconclusive"
    assert "--allow-network" in judgement.reason


@linux_only
def test_the_runs_own_server_is_reached(project, compare):
    script = "import socket; own = socket.create_server(('127.0.0.1', 0))\n"
    script += "socket.create_connection(own.getsockname())\n" + project.repaired
    assert compare(script, script).judgement.verdict == "equivalent"


@linux_only
def test_without_namespaces_it_refuses_before_running(project, tmp_path):
    """The limits are those of a user namespace of our own, so the machine's stay as they are."""
    project.write("train.py", project.repaired)
    python = tmp_path / "python"
    limits = "echo 0 | tee /proc/sys/user/max_user_namespaces /proc/sys/user/max_mnt_namespaces >&2"
    python.write_text(f'#!/bin/sh\nexec unshare -Ur sh -c \'{limits}; exec "$@"\' - {sys.executable} "$@"\n')
    python.chmod(0o755)
    refused = project.run("verify", "train.py", "--python", str(python))
    assert refused.exit_code == 2
    assert "nothing was run" in refused.stderr
    assert "--no-sandbox" in refused.stderr
    assert project.run("verify", "train.py", "--python", str(python), "--no-sandbox").exit_code == 0


def test_an_installed_project_is_still_loaded_from_the_mirror(project, compare):
    project.write("helper.py", "")
    script = f"import sys; sys.path.insert(0, {str(project.root)!r}); import helper\n"
    script += f"assert helper.__file__ != {str(project.root / 'helper.py')!r}\n" + project.repaired
    assert compare(script, script).judgement.verdict == "equivalent"


def hanging(marker):
    sleeper = [sys.executable, "-c", "import time; time.sleep(600)", marker]
    return f"import subprocess, time\nsubprocess.Popen({sleeper}, start_new_session=True)\ntime.sleep(600)\n"


def is_running(marker):
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if marker.encode() in path.read_bytes():
                return True
        except OSError:
            continue
    return False


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@linux_only
def test_a_timeout_leaves_no_process(compare):
    marker = uuid.uuid4().hex
    judgement = compare(hanging(marker), hanging(marker), timeout=1).judgement
    assert judgement.verdict == "inconclusive"
    assert "time ran out" in judgement.reason
    assert not is_running(marker)


@linux_only
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_an_interruption_leaves_no_process(project, tmp_path, signal_number):
    marker = uuid.uuid4().hex
    project.write("train.py", hanging(marker))
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = [sys.executable, "-m", "codemods", "verify", "train.py", "--python", sys.executable]
    with subprocess.Popen(
        command, env={**os.environ, "TMPDIR": str(scratch)}, stderr=subprocess.PIPE
    ) as process:
        wait_until(lambda: is_running(marker))
        process.send_signal(signal_number)
        assert b"Traceback" not in process.stderr.read()
    wait_until(lambda: not is_running(marker))
    if signal_number == signal.SIGINT:
        assert process.returncode == 130
        assert not list(scratch.glob("codemod-*"))
