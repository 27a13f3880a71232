"""Has the operating system confine this process and all its children to a scratch folder and to each other.

Linux: in namespaces of its own, every mount is read-only and the only network is a private loopback.
macOS: a Seatbelt profile, as `sandbox-exec` would apply it. Either is tried out before the script runs.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import fcntl
import json
import os
import re
import socket
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

_NEW_MOUNTS, _NEW_USERS, _NEW_NETWORK = 0x20000, 0x10000000, 0x40000000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 1, 32, 0x1000, 0x4000, 0x40000
# A remount in a user namespace must repeat these. It keeps the flags for access times by itself.
_KEPT_FLAGS = {"nosuid": 2, "nodev": 4, "noexec": 8}
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_SHARED_MEMORY = Path("/dev/shm")

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_NO_NEW_PRIVILEGES = 38
# By Landlock's version: writing, removing and making files of every kind, then linking, then truncating.
_WRITE_RIGHTS = (0b1_1111_1111_0010, 1 << 13, 1 << 14)
_UNIX_SOCKET_RIGHT, _UNIX_SOCKET_VERSION = 1 << 16, 9

_libc = ctypes.CDLL(None, use_errno=True)


class NoSandbox(Exception):
    """The system cannot confine the run. The message says why."""


def enter(scratch: Path, canary: Path, *, allow_network: bool) -> None:
    """Confines the process for good, or raises NoSandbox. `canary` is a file of ours outside `scratch`."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        try:
            if sys.platform == "darwin":
                _apply_seatbelt(scratch, allow_network)
            else:
                _enter_namespaces(scratch, allow_network)
                apply_landlock(scratch, allow_network=allow_network)
        except OSError as error:
            raise NoSandbox(error.strerror) from None
        with contextlib.suppress(OSError):
            canary.chmod(0o600)
            raise NoSandbox("a file outside it could still be changed")
        with contextlib.suppress(OSError):
            if not allow_network:
                socket.create_connection(server.getsockname(), timeout=1).close()
                raise NoSandbox("a server outside it could still be reached")


def _check(result: int, action: str) -> None:
    if result:
        code = ctypes.get_errno()
        raise OSError(code, f"{action} failed ({os.strerror(code)})")


def _mount(source: Path | str, target: Path | str, flags: int, kind: bytes | None = None) -> None:
    paths = map(os.fsencode, (source, target))
    _check(_libc.mount(*paths, kind, ctypes.c_ulong(flags), None), f"mounting {target}")


def _enter_namespaces(scratch: Path, allow_network: bool) -> None:
    if sys.platform != "linux":
        raise OSError(errno.ENOSYS, f"there is none for {sys.platform}")
    sockets = [] if allow_network else list(_unix_sockets())
    wanted, user, group = _NEW_MOUNTS | (0 if allow_network else _NEW_NETWORK), os.geteuid(), os.getegid()
    # An administrator needs no user namespace, and would lose access to other users' files in one.
    if _libc.unshare(wanted):
        _check(_libc.unshare(wanted | _NEW_USERS), "creating a user namespace")
        for name, text in (
            ("setgroups", "deny"),
            ("uid_map", f"{user} {user} 1"),
            ("gid_map", f"{group} {group} 1"),
        ):
            Path("/proc/self", name).write_text(text)
    _mount("none", "/", _RECURSIVE | _PRIVATE)
    _mount(scratch, scratch, _BIND)
    for path in sockets:  # a read-only mount does not stop a connection
        with contextlib.suppress(FileNotFoundError):
            _mount(os.devnull, path, _BIND)
    _make_read_only(but=scratch)
    if _SHARED_MEMORY.is_dir():
        _cover_shared_memory()
    if not allow_network:
        with socket.socket() as handle:
            fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def _mounts() -> dict[Path, list[str]]:
    """Each mount point, with the options of the mount on top."""
    rows = (line.split(b" ") for line in Path("/proc/self/mountinfo").read_bytes().splitlines())
    return {
        Path(os.fsdecode(re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), row[4]))): row[5]
        .decode()
        .split(",")
        for row in rows
    }


def _unix_sockets() -> Iterator[Path]:
    """Those that are bound here, and those that are mounted into a container from its host."""
    bound = re.findall(rb"(?m) (/.*)$", Path("/proc/net/unix").read_bytes())
    for path in {*map(Path, map(os.fsdecode, bound)), *_mounts()}:
        with contextlib.suppress(OSError):
            yield from [path] if path.is_socket() else []


def _make_read_only(but: Path) -> None:
    for point, options in _mounts().items():
        # Drivers name their threads through /proc, which holds no files.
        if point != but and point.parts[1:2] != ("proc",) and "ro" not in options:
            try:
                _mount(
                    "none", point, _REMOUNT | _BIND | _READ_ONLY | sum(_KEPT_FLAGS.get(o, 0) for o in options)
                )
            except OSError as error:
                # It lies under another mount, or where the script cannot get either.
                if error.errno not in (
                    errno.EINVAL,
                    errno.ENOENT,
                    errno.EACCES,
                    errno.ESTALE,
                    errno.ENOTCONN,
                ):
                    raise


def _cover_shared_memory() -> None:
    """Data loaders need to write there, and people keep datasets there."""
    earlier = os.open(_SHARED_MEMORY, os.O_RDONLY)
    entries = list(os.scandir(earlier))
    _mount("tmpfs", _SHARED_MEMORY, 0, b"tmpfs")
    for entry in entries:
        target = _SHARED_MEMORY / entry.name
        with contextlib.suppress(FileNotFoundError):  # other programs' entries come and go
            target.mkdir() if entry.is_dir() else target.touch()
            _mount(f"/proc/self/fd/{earlier}/{entry.name}", target, _BIND | _RECURSIVE)
    os.close(earlier)


def apply_landlock(scratch: Path, *, allow_network: bool) -> None:
    """Where Linux has Landlock, denies writes outside the folder, to pipes too, and outside Unix sockets."""
    version = _libc.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1) if sys.platform == "linux" else 0
    if version < 2:  # version 1 cannot allow a rename between folders
        return
    writes = sum(_WRITE_RIGHTS[:version])
    handled = writes | (_UNIX_SOCKET_RIGHT if version >= _UNIX_SOCKET_VERSION and not allow_network else 0)
    ruleset = _libc.syscall(_CREATE_RULESET, struct.pack("Q", handled), ctypes.c_size_t(8), 0)
    for folder in (scratch, "/dev", "/proc"):
        descriptor = os.open(folder, os.O_RDONLY)
        _libc.syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", writes, descriptor), 0)
        os.close(descriptor)
    _libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _check(_libc.syscall(_RESTRICT_SELF, ruleset, 0), "applying Landlock")
    os.close(ruleset)


def _apply_seatbelt(scratch: Path, allow_network: bool) -> None:
    folder = f"(subpath {json.dumps(str(scratch), ensure_ascii=False)})"
    rules = [
        "(version 1)",
        "(allow default)",
        "(deny file-write*)",
        f'(allow file-write* {folder} (subpath "/dev"))',
    ]
    if not allow_network:
        rules += ["(deny network-outbound)", f"(allow network-outbound {folder})"]
    message = ctypes.c_char_p()
    if _libc.sandbox_init("\n".join(rules).encode(), ctypes.c_uint64(0), ctypes.byref(message)):
        raise OSError(errno.EPERM, (message.value or b"").decode())
