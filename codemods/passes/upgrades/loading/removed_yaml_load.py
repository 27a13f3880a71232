"""`yaml.load` is called without a loader, which PyYAML 6 requires.

Symptom
    `TypeError: load() missing 1 required positional argument: 'Loader'`.

Cause
    The default could build Python objects. The repair is `safe_load`, unless the project's YAML has a
    `!!python/` tag, it registers tags of its own, or its `yaml.dump` may write a tuple. Then it is
    `FullLoader`, the default of PyYAML 5.

Example
    ```diff
     import yaml

     with open("config.yaml") as stream:
    -    config = yaml.load(stream)
    +    config = yaml.safe_load(stream)
    ```

Withheld
    If the project dumps an object into the file, since no safe loader reads that. It is for review if
    another of its files may hold one.

Reference
    https://github.com/yaml/pyyaml/wiki/PyYAML-yaml.load(input)-Deprecation
"""

import ast
import re
from collections.abc import Iterator
from functools import partial

from codemods.api import CannotFix, EditArguments, Finding, Fix, Grade, Pass, Program, Replace, spell_import
from codemods.findings import place
from codemods.passes.upgrades.calls import calls_from, is_replaced
from codemods.passes.upgrades.loading.contents import held_in
from codemods.passes.upgrades.loading.paths import file_at
from codemods.passes.upgrades.releases import Change
from codemods.queries import argument, arguments, has_unpacking, last_name

NAME = "removed-yaml-load"
_CHANGE = Change("pyyaml", "6.0")
_TAG = rb"(!!|yaml\.org,2002:)python/"
_OWN_TAGS = (
    "add_constructor",
    "add_multi_constructor",
    "add_implicit_resolver",
    "add_path_resolver",
    "YAMLObject",
)


def _subjects(program: Program) -> list[ast.Call]:
    calls = calls_from(program, "yaml", "load", "load_all")
    return [call for call in calls if len(arguments(call)) == 1 and not has_unpacking(call)]


def _inspect(program: Program, load: ast.Call) -> Iterator[Finding]:
    name = program.callee_name(load).removeprefix("yaml.")
    if _CHANGE.concerns(program, load) and not is_replaced(program, load):
        message = f"`yaml.{name}` needs a loader from {_CHANGE}."
        yield Finding.planned(NAME, load, message, partial(_choose_loader, program, load, name))


def _choose_loader(program: Program, load: ast.Call, name: str) -> Fix:
    stream = arguments(load)[0]
    dumps = [
        c
        for c in calls_from(program, "yaml", "dump", "dump_all")
        if "Safe" not in last_name(argument(c, 2, "Dumper"))
    ]
    may_have_objects = _has_tag(program, _TAG + rb"(object|module)")
    for dump in dumps:
        value, target = argument(dump, 0, "data"), argument(dump, 1, "stream")
        for held in held_in(program, value) if value and target else ():
            if target and file_at(program, stream).is_same(file_at(program, target)):
                raise CannotFix(
                    f"{place(dump)} writes {held.label}, which no safe loader reads; dump plain data"
                )
            may_have_objects = True
    if not dumps and not _has_tag(program, _TAG) and not program.snapshot.has_text(*_OWN_TAGS):
        code, imports = spell_import(program, f"yaml.safe_{name}", load)
        return Fix(f"Use `yaml.safe_{name}`", [Replace(load.func, code), *imports])
    loader, imports = spell_import(program, "yaml.FullLoader", load)
    operations = [EditArguments(load, (f"Loader={loader}",)), *imports]
    notes = ["It refuses a dumped object, which some YAML in this project has."] if may_have_objects else []
    fix = Fix("Pass `yaml.FullLoader`", operations, Grade.REVIEW if notes else Grade.CERTAIN, notes)
    return Change("pyyaml", "6.0", "5.1").graded(program, load, fix)


def _has_tag(program: Program, pattern: bytes) -> bool:
    """Whether a settings file, or a string in the code, has the tag."""
    snapshot, tag = program.snapshot, re.compile(pattern)
    scripts = snapshot.mentioning("python/")
    return snapshot.surroundings.has_match(tag) or any(snapshot.matches(path, tag) for path in scripts)


PASS = Pass(
    NAME,
    _subjects,
    _inspect,
    errors=(r"load(_all)?\(\) missing 1 required positional argument: 'Loader'", r"YAMLLoadWarning"),
)
