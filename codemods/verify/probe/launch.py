"""Run by path: loads this folder as a package of its own, leaving `sys.path` to the user's script.

Without arguments it serves jobs. Within a job it also starts spawned workers and a shell script's commands.
Any Python 3 can parse this file, so that an old one is refused in plain words.
"""

import importlib
import importlib.util
import json
import sys
from pathlib import Path

OLDEST_PYTHON = (3, 9)

if __name__ == "__main__":
    if sys.version_info < OLDEST_PYTHON:
        numbers = OLDEST_PYTHON + sys.version_info[:2]
        print(json.dumps({"too_old": "Python {}.{} or later, and this is {}.{}".format(*numbers)}))
        sys.exit(1)
    folder = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != folder]
    spec = importlib.util.spec_from_file_location("_codemod_probe", folder / "__init__.py")
    assert spec
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if not sys.argv[1:]:
        importlib.import_module("_codemod_probe.server").serve()
    elif sys.argv[2] == "worker":
        job = json.loads(Path(sys.argv[1]).read_text())
        code, sys.argv = sys.argv[3], ["-c", sys.argv[4]]
        importlib.import_module("_codemod_probe.process").run_worker(job, code)
    else:
        job = json.loads(Path(sys.argv[1]).read_text())
        importlib.import_module("_codemod_probe.job").run_for_shell(job, sys.argv[3:])
