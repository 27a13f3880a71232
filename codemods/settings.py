"""Settings of a run: options first, then `[tool.codemods]`, then the versions that the project pins."""

import difflib
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion, Version

from codemods.findings import display_path
from codemods.source.ignoring import is_valid_pattern

_KEY_TYPES: dict[str, type] = {
    "select": list,
    "ignore": list,
    "exclude": list,
    "target-torch": str,
    "target-transformers": str,
    "exit-zero": bool,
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
_REQUIREMENT_FILES = ("requirements*.txt", "requirements/*.txt", "environment.y*ml")
_OTHER_PACKAGING = ("setup.py", "setup.cfg", "pyproject.toml", "*Dockerfile*", "[dD]ocker/**/*Dockerfile*")
_CONDA_NAMES = {"torch": "pytorch"}


class SettingsError(Exception):
    pass


@dataclass(frozen=True)
class Target:
    """The versions of a package that the code has to work with."""

    lowest: Version | None = None
    specifier: str = ""

    def at_least(self, version: str) -> bool:
        """Whether the oldest supported version is known, and is this one or later."""
        return self.lowest is not None and self.lowest >= Version(version)

    def below(self, version: str) -> bool:
        """Whether the oldest supported version is known, and is earlier than this one."""
        return self.lowest is not None and self.lowest < Version(version)

    def may_reach(self, version: str) -> bool:
        """Whether the code may be run with this version or a later one."""
        if self.at_least(version) or not self.specifier:
            return True
        from packaging.specifiers import SpecifierSet  # slow to import

        return SpecifierSet(self.specifier).contains(version)


@dataclass(frozen=True)
class Settings:
    """The options of one run, from all their sources."""

    passes: frozenset[str]
    exclude: tuple[str, ...] = ()
    torch: Target = Target()
    transformers: Target = Target()
    exit_zero: bool = False
    jobs: int | None = 1
    """The most processes to use; None for one per core."""
    optimizer_factories: frozenset[str] = frozenset()
    scheduler_factories: Mapping[str, str] = field(default_factory=dict)
    """The team's own scheduler factories by dotted name, each with what its step counts or watches."""
    packaging: tuple[tuple[Path, str], ...] = ()
    """The text of the files that say what to install."""


def load_settings(root: Path, options: Mapping[str, Any], known_passes: Collection[str]) -> Settings:
    """The settings for the project at `root`. Raises SettingsError.

    `options` has the configuration's keys; an empty value means that the option was not given.
    """
    pyproject = _read_pyproject(root / "pyproject.toml")
    tools = _table(pyproject, "tool")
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
    exclude = (*configured.get("exclude", ()), *options.get("exclude", ()))
    for pattern in exclude:
        if not is_valid_pattern(pattern):
            raise SettingsError(f"invalid exclude pattern {pattern!r}")
    # Selecting a pass on the command line overrides the configuration's wish to ignore it.
    ignored = {*options.get("ignore", ()), *(() if options.get("select") else configured.get("ignore", ()))}
    return Settings(
        passes=frozenset(values.get("select") or known_passes) - ignored,
        exclude=tuple(pattern.removeprefix("./") for pattern in exclude),
        torch=_target("torch", values, root, pyproject),
        transformers=_target("transformers", values, root, pyproject),
        jobs=options.get("jobs", 1),
        exit_zero=values.get("exit-zero", False),
        optimizer_factories=frozenset(configured.get("optimizer-factories", ())),
        scheduler_factories=configured.get("scheduler-factories", {}),
        packaging=tuple(_read_all(root, (*_REQUIREMENT_FILES, *_OTHER_PACKAGING))),
    )


def _read_pyproject(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise SettingsError(f"{display_path(path)}: {error}") from None


def _table(document: Mapping[str, Any], *keys: str) -> Mapping[str, Any]:
    """The nested table, or an empty one if there is none: other tools' sections are not validated."""
    for key in keys:
        document = found if isinstance(found := document.get(key), dict) else {}
    return document


def _check_keys(configured: object, path: Path) -> None:
    where = f"{display_path(path)}: [tool.codemods]"
    if not isinstance(configured, dict):
        raise SettingsError(f"{where} must be a table")
    for key, value in configured.items():
        if key not in _KEY_TYPES:
            raise SettingsError(f"{where} has no key {key!r}{suggestion(key, _KEY_TYPES)}")
        items = value if isinstance(value, list) else []
        if not isinstance(value, _KEY_TYPES[key]) or not all(isinstance(item, str) for item in items):
            raise SettingsError(f"{where} {key} must be {_TYPE_NAMES[_KEY_TYPES[key]]}")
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


def _target(package: str, values: Mapping[str, Any], root: Path, pyproject: Mapping[str, Any]) -> Target:
    if given := values.get(f"target-{package}"):
        try:
            return Target(Version(given), f"=={Version(given)}")
        except InvalidVersion:
            raise SettingsError(f"target-{package} must be a version such as 2.4, not {given!r}") from None
    names = (package, _CONDA_NAMES.get(package, package))
    lines = (line for line in _requirement_lines(root, pyproject) if line.lower().lstrip().startswith(names))
    pins = filter(None, (_pin(line, names) for line in lines))
    return min(pins, key=lambda pin: pin.lowest or Version("0"), default=Target())


def _pin(line: str, names: Collection[str]) -> Target | None:
    from packaging.requirements import InvalidRequirement, Requirement  # slow to import

    try:
        requirement = Requirement(line)
        floors = [s.version for s in requirement.specifier if s.operator in ("==", ">=", "~=", ">")]
        lowest = max((Version(floor.removesuffix(".*")) for floor in floors), default=None)
    except (InvalidRequirement, InvalidVersion):
        return None
    is_pin = requirement.name.lower() in names and requirement.specifier
    return Target(lowest, str(requirement.specifier)) if is_pin else None


def _requirement_lines(root: Path, pyproject: Mapping[str, Any]) -> Iterator[str]:
    project = _table(pyproject, "project")
    for group in (project.get("dependencies"), *_table(project, "optional-dependencies").values()):
        yield from map(str, group) if isinstance(group, list) else ()
    for name, pin in _table(pyproject, "tool", "poetry", "dependencies").items():
        version = str(pin.get("version", "") if isinstance(pin, dict) else pin)
        yield name + re.sub(r"^(?=\d)", "==", re.sub(r"^[\^~](?=\d)", "~=", version))
    for _, text in _read_all(root, _REQUIREMENT_FILES):
        for line in text.splitlines():
            entry = re.split(r"[#;\\]| --", line)[0].strip(" \t-'\"").rpartition("::")[2]
            yield re.sub(r"^([\w.-]+)=([\d.*]+)(=.*)?$", r"\1==\2", entry)  # conda's name=version=build


def _read_all(root: Path, patterns: Collection[str]) -> Iterator[tuple[Path, str]]:
    for path in (path for pattern in patterns for path in sorted(root.glob(pattern)) if path.is_file()):
        try:
            data = path.read_bytes()
        except OSError:
            continue
        # `pip freeze > requirements.txt` writes UTF-16 in PowerShell.
        encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
        yield path, data.decode(encoding, errors="replace")
