"""Tells a fault of the script from a want of data, a package or the network, and from a limit of ours."""

from __future__ import annotations

import errno
import re
import traceback
from typing import Any

from . import simulator
from .events import Unsupported
from .mirror import Mirror

_LACKS = (ModuleNotFoundError, FileNotFoundError, PermissionError, EOFError)
# By name, since requests, httpx, urllib3 and the hub's client each have classes of their own.
_NETWORK_ERRORS = frozenset(
    {"ConnectionRefusedError", "gaierror", "URLError", "ConnectError", "NewConnectionError"}
    | {"OfflineModeIsEnabled", "LocalEntryNotFoundError"}
)
_STAND_IN_NAMES = ("'apex", "Apex", "'_amp_", "_Amp.", "_fused_")
_RELAYED = re.compile(r"Caught \w+ in [^\n]*\nOriginal Traceback .*?\n(?! )[\w.]+:? ?(.*)", re.DOTALL)
_FRAME = re.compile(r'(?m)^  File "(.*)", line (\d+)')
_STYLE = re.compile(r"\x1b\[[\d;]*m")  # torch.load prints in bold


def report(error: BaseException, mirror: Mirror, *, is_simulated: bool) -> dict[str, Any]:
    """Prints the traceback from the script's first frame on, and returns the fields of the run's end."""
    if isinstance(error, SystemExit):
        message = f"the script exited with {error.code!r}"
    else:
        message = _STYLE.sub("", str(error)).replace(str(mirror.top), "").strip()
        shown = error.__traceback__
        while shown and shown.tb_next and not mirror.holds(shown.tb_frame.f_code.co_filename):
            shown = shown.tb_next
        traceback.print_exception(type(error), error, shown)
    if isinstance(error, ImportError) and error.path:
        message = message.replace(f" ({error.path})", "")
    frames = traceback.extract_tb(error.__traceback__)
    places = [(frame.filename, frame.lineno) for frame in frames]
    if relayed := _RELAYED.match(message):  # torch raises a loader worker's error again, with it as text
        places += [(path, int(line)) for path, line in _FRAME.findall(str(error))]
        message = relayed[1]
    sites = [[mirror.original(path), line] for path, line in places if mirror.holds(path)]
    is_ours = isinstance(error, Unsupported) or (is_simulated and simulator.is_its_limit(message))
    outcome = "unsupported" if is_ours else _outcome_of(error, message)
    kind = None if isinstance(error, Unsupported) else type(error).__name__
    return {"outcome": outcome, "type": kind, "message": message, "site": sites[-1] if sites else None}


def _outcome_of(error: BaseException, message: str) -> str:
    causes = [error]
    for known in causes:
        cause = known.__cause__ or known.__context__
        causes += [cause] if cause and cause not in causes else []
    codes = {getattr(cause, "errno", None) for cause in causes}
    if errno.ENETUNREACH in codes or any(type(cause).__name__ in _NETWORK_ERRORS for cause in causes):
        return "offline"
    is_missing = isinstance(error, (ImportError, AttributeError, TypeError))
    if is_missing and any(name in message for name in _STAND_IN_NAMES):
        return "lacking"
    is_read_only = errno.EROFS in codes or "Read-only file system" in message
    return "lacking" if is_read_only or any(isinstance(cause, _LACKS) for cause in causes[:2]) else "error"
