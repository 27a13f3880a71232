"""A pytest plug-in that fits the ordinary tests to Windows under Wine."""

import os
import shutil
import subprocess

import pytest

_POSIX_ONLY = {
    "test_colour_only_on_a_terminal": "needs a pseudo-terminal",
    "test_a_disk_that_fills_up[8]": "Windows flushes no folder, so there is one flush fewer",
    "test_github_escapes_properties_and_data": "Windows forbids the file's name",
    "test_odd_file_names": "needs git, and names that Windows forbids",
    "test_sarif_paths_start_at_the_repository_and_text_stays_text": "Windows forbids the file's name",
}
_ONE_GOLDEN_CASE_IN = 25


def _has_folders(case):
    """Such a case always runs, since it is paths that differ on Windows."""
    return any(entry.is_dir() for entry in os.scandir(case / "before"))


def pytest_collection_modifyitems(config, items):
    for item in items:
        if reason := _POSIX_ONLY.get(item.name) or _POSIX_ONLY.get(item.originalname):
            item.add_marker(pytest.mark.skip(reason))
    if not config.getoption("--every-variation"):
        golden = [item for item in items if item.nodeid.startswith("tests/test_golden.py::test_case[")]
        flat = [item for item in golden if not _has_folders(item.callspec.params["case"])]
        left_out = set(flat) - set(flat[::_ONE_GOLDEN_CASE_IN])
        items[:] = [item for item in items if item not in left_out]


@pytest.fixture(autouse=True)
def _skip_for_what_wine_lacks(tmp_path, monkeypatch):
    """Skips a test when it makes a link, or runs a tool such as git. `tmp_path` makes its own link first."""
    run = subprocess.run

    def run_if_installed(command, **options):
        if isinstance(command, list) and not shutil.which(command[0]):
            if not os.path.dirname(command[0]):  # noqa: PTH120
                pytest.skip(f"needs {command[0]}")
        return run(command, **options)

    monkeypatch.setattr(subprocess, "run", run_if_installed)
    monkeypatch.setattr(os, "symlink", lambda *_, **__: pytest.skip("Wine makes no links"))
