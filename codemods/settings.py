"""Settings of a run: options first, then `[tool.codemods]`."""

import contextlib
import difflib
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion

from codemods.findings import display_path
from codemods.source.ignoring import is_valid_pattern, with_slashes
from codemods.targets.choosing import Targets, exactly, newest
from codemods.targets.environment import installed_versions
from codemods.targets.pins import pin_files, read_text
from codemods.targets.releases import Target

_KEY_TYPES: dict[str, type] = {
    "select": list,
    "ignore": list,
    "exclude": list,
    "target-torch": str,
    "target-transformers": str,
    "upgrade": bool,
    "exit-zero": bool,
    "baseline": str,
    "optimizer-factories": list,
    "scheduler-factories": dict,
}
_TYPE_NAMES = {
    list: "a list of strings",
    str: 'a string such as "2.4"',
    bool: "true or false",
    dict: 'a table such as {"mylib.warm_up" = "update"}',
}
_CADENCES = ("update", "epoch", "plateau", "unknown")
_DOCKERFILES = ("*Dockerfile*", "[dD]ocker/**/*Dockerfile*")


class SettingsError(Exception):
    pass


@dataclass(frozen=True)
class Settings:
    """The options of one run, from all their sources."""

    passes: frozenset[str]
    exclude: tuple[str, ...] = ()
    targets: Targets = field(default_factory=Targets)
    upgrade: bool = False
    exit_zero: bool = False
    baseline: Path | None = None
    jobs: int | None = 1
    """The most processes to use; None for one per core."""
    optimizer_factories: frozenset[str] = frozenset()
    scheduler_factories: Mapping[str, str] = field(default_factory=dict)
    """The team's own scheduler factories by dotted name, each with what its step counts or watches."""
    packaging: tuple[tuple[Path, str], ...] = ()
    """The text of the files that say what to install."""
    named: frozenset[Path] = frozenset()
    """The paths on the command line."""

    def near(self, files: Iterable[Path]) -> "Settings":
        """The settings with the pins that lie beside and above these files."""
        return replace(self, targets=self.targets.with_pins_near(files))

    def upgraded(self) -> "Settings":
        """The settings as under `--upgrade`, with no other target."""
        return replace(self, targets=replace(self.targets, given=newest("--upgrade")), upgrade=True)


def load_settings(root: Path, options: Mapping[str, Any], known_passes: Collection[str]) -> Settings:
    """The settings for the project at `root`. Raises SettingsError.

    `options` has the configuration's keys; an empty value means that the option was not given.
    """
    pyproject = _read_pyproject(root / "pyproject.toml")
    tools = found if isinstance(found := pyproject.get("tool"), dict) else {}
    if "codemods" not in tools and (
        misnamed := tools.keys() & {"codemod", "torch-codemods", "torch_codemods"}
    ):
        where = display_path(root / "pyproject.toml")
        raise SettingsError(f"{where}: [tool.{min(misnamed)}] is not read; did you mean [tool.codemods]?")
    configured = tools.get("codemods", {})
    _check_keys(configured, root / "pyproject.toml")
    values = {**configured, **{key: value for key, value in options.items() if value}}
    for name in (*values.get("select", ()), *values.get("ignore", ())):
        if name not in known_passes:
            hint = suggestion(name, known_passes) or f"; the passes are {', '.join(known_passes)}"
            raise SettingsError(f"unknown pass {name!r}{hint}")
    exclude = list(map(with_slashes, (*configured.get("exclude", ()), *options.get("exclude", ()))))
    for pattern in exclude:
        if not is_valid_pattern(pattern):
            raise SettingsError(f"invalid exclude pattern {pattern!r}")
    # Selecting a pass on the command line overrides the configuration's wish to ignore it.
    ignored = {*options.get("ignore", ()), *(() if options.get("select") else configured.get("ignore", ()))}
    return Settings(
        passes=frozenset(values.get("select") or known_passes) - ignored,
        exclude=tuple(pattern.removeprefix("./") for pattern in exclude),
        targets=Targets(root, _given_targets(configured, options), installed_versions()).with_pins_near(()),
        upgrade=values.get("upgrade", False),
        jobs=options.get("jobs", 1),
        exit_zero=values.get("exit-zero", False),
        baseline=options.get("baseline") or _path_in(root, configured.get("baseline")),
        optimizer_factories=frozenset(configured.get("optimizer-factories", ())),
        scheduler_factories=configured.get("scheduler-factories", {}),
        packaging=tuple(_packaging(root)),
    )


def _path_in(root: Path, name: str | None) -> Path | None:
    return root / name.replace("\\", "/") if name else None


def _read_pyproject(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise SettingsError(f"{display_path(path)}: {error}") from None


def _check_keys(configured: object, path: Path) -> None:
    where = f"{display_path(path)}: [tool.codemods]"
    if not isinstance(configured, dict):
        raise SettingsError(f"{where} must be a table")
    for key, value in configured.items():
        if key not in _KEY_TYPES:
            raise SettingsError(f"{where} has no key {key!r}{suggestion(key, _KEY_TYPES)}")
        items = value if isinstance(value, list) else []
        if not isinstance(value, _KEY_TYPES[key]) or not all(isinstance(item, str) for item in items):
            expected = "a file's name" if key == "baseline" else _TYPE_NAMES[_KEY_TYPES[key]]
            raise SettingsError(f"{where} {key} must be {expected}")
        for name in value if isinstance(value, list | dict) and key.endswith("-factories") else ():
            if not re.fullmatch(r"\w+(\.\w+)+", name):
                raise SettingsError(
                    f'{where} {key}: {name!r} must be a quoted, dotted name such as "mylib.build"'
                )
            if isinstance(value, dict) and value[name] not in _CADENCES:
                hint = suggestion(str(value[name]), _CADENCES)
                raise SettingsError(f"{where} {key}: {name!r} must be one of {', '.join(_CADENCES)}{hint}")


def suggestion(word: str, choices: Collection[str]) -> str:
    """ "; did you mean ...?" with the closest choice, or an empty string."""
    close = difflib.get_close_matches(word, choices, n=1)
    return f"; did you mean {close[0]!r}?" if close else ""


def _given_targets(configured: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Target]:
    """The targets that the user has chosen. In each place, a version wins over `upgrade`."""
    given: dict[str, Target] = {}
    for values, form in ((configured, "`{}` in pyproject.toml"), (options, "--{}")):
        given |= newest(form.format("upgrade")) if values.get("upgrade") else {}
        for library in ("torch", "transformers"):
            if version := values.get(key := f"target-{library}"):
                try:
                    given[library] = exactly(version, form.format(key))
                except InvalidVersion:
                    raise SettingsError(f"{key} must be a version such as 2.4, not {version!r}") from None
    return given


def _packaging(root: Path) -> Iterator[tuple[Path, str]]:
    for path in (
        *pin_files(root),
        *(path for pattern in _DOCKERFILES for path in sorted(root.glob(pattern))),
    ):
        with contextlib.suppress(OSError):
            yield path, read_text(path)
