"""journal-1.json was written by the first release's `apply`. Never write it again: users have its like."""

import base64
import hashlib
import json
from pathlib import Path

import pytest

STORED = Path(__file__).with_name("journal-1.json").read_bytes()
DIGESTS_BEFORE = {
    "engine.py": "2f5b4c8be3fda7b1",
    "main.py": "56958b4d0020d432",
    "old code/é.py": "7588118973811100",
}


@pytest.mark.parametrize("record", ["last-apply.json", "in-progress.json"])
def test_a_journal_of_version_1_is_still_undone(project, record):
    project.write(f".codemod/{record}", STORED)
    for group in json.loads(STORED)["groups"]:
        for entry in group:
            project.write(entry["path"], base64.b64decode(entry["after"]))
    assert project.run("undo").stdout.endswith("Restored 3 files.\n")
    digests = {name: hashlib.sha256(data).hexdigest()[:16] for name, data in project.files().items()}
    assert digests == DIGESTS_BEFORE
