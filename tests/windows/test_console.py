"""A console whose code page is not UTF-8."""

import subprocess
import sys

ON_A_CONSOLE = """
import _winapi, ctypes, msvcrt, subprocess, sys

system, screen = ctypes.windll.kernel32, ctypes.create_unicode_buffer(4001)
system.SetConsoleOutputCP(437)
access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
handle = _winapi.CreateFile("CONOUT$", access, 3, 0, _winapi.OPEN_EXISTING, 0, 0)
console = msvcrt.open_osfhandle(handle, 0)
status = subprocess.run(sys.argv[1:], stdout=console, stderr=console).returncode
system.ReadConsoleOutputCharacterW(ctypes.c_void_p(handle), screen, 4000, 0, ctypes.byref(ctypes.c_ulong()))
sys.stdout.buffer.write(screen.value.encode())
sys.exit(status)
"""
SLOW_RUN = """
import os, sys, time
from codemods.cli import activity, main

activity._SLOW_SECONDS, activity._TICK_SECONDS = 0, 0.001
show = activity.Activity.show

def show_and_wait(self, text):
    show(self, text)
    if "Pass 1 " in text:
        time.sleep(0.3)
        if sys.argv[1] == "halt":
            os._exit(1)

activity.Activity.show = show_and_wait
main(["check", "--select", "scheduler-shadows-optimizer"])
"""


def screen_after(*arguments):
    command = [sys.executable, "-c", ON_A_CONSOLE, sys.executable, *arguments]
    done = subprocess.run(command, capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW)
    assert (done.returncode, done.stderr) == (1, b"")
    return done.stdout.decode()


def test_names_and_code_keep_their_characters(project):
    project.write("éж.py", project.faulty.replace(", 2)\nfor", ", 2)  # шаг\nfor"))
    screen = screen_after("-m", "codemods", "apply", "--dry-run")
    for text in ("+++ b/éж.py", "# шаг", "éж.py:5:1", "Would fix 1 problem"):
        assert text in screen


def test_progress_is_shown_and_erased(project):
    project.write("train.py")
    assert "Pass 1 of 1" in screen_after("-c", SLOW_RUN, "halt")
    screen = screen_after("-c", SLOW_RUN, "finish")
    assert "Found 1 problem" in screen and "Pass 1 of 1" not in screen


def test_progress_to_nul_is_no_error(project):
    project.write("train.py")
    command = [sys.executable, "-c", SLOW_RUN, "finish"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    assert (done.returncode, "Found 1 problem" in done.stdout) == (1, True)
