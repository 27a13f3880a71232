"""What a call is given by keyword, directly or through dicts."""

import ast
from dataclasses import dataclass, field

from codemods.analysis.local.computed_names import may_spell
from codemods.analysis.local.scopes import loads, scope_of
from codemods.analysis.local.syntax import (
    Function,
    argument,
    attribute_on,
    call_of,
    call_taking,
    dotted,
    is_load,
    last_name,
    sole_target,
)
from codemods.analysis.program import Program
from codemods.analysis.unseen.unknown_code import is_unresolved
from codemods.analysis.values.uses import flow_from
from codemods.source.file import parent

_READING_METHODS = frozenset({"get", "items", "keys", "values"})


@dataclass(frozen=True)
class Setting:
    """One `name=value`, `"name": value`, `options["name"] = value` or `args.name = value`."""

    name: str
    key: ast.keyword | ast.expr
    """The keyword, the string or the attribute that spells the name."""
    value: ast.expr


@dataclass
class Options:
    """The keywords of a call, the items of a dict or the fields of a TrainingArguments."""

    settings: list[Setting] = field(default_factory=list)
    dicts: list[ast.Dict | ast.Call] = field(default_factory=list)
    """The dicts that some of them come through."""
    is_complete: bool = True
    """Nothing is set out of sight."""
    computed_keys: list[ast.expr | None] = field(default_factory=list)
    """The keys under which settings may be overwritten later. None stands for every key."""

    def all(self, *names: str) -> list[Setting]:
        return [setting for setting in self.settings if setting.name in names]

    def value(self, name: str) -> ast.expr | None:
        """None unless it is set in exactly one place."""
        found = self.all(name)
        is_overwritten = any(may_spell(key, name) for key in self.computed_keys)
        return found[0].value if len(found) == 1 and not is_overwritten else None

    def overwrite(self, key: ast.expr | None) -> None:
        self.computed_keys.append(key)
        self.is_complete = False

    def lacks(self, *names: str) -> bool:
        return self.is_complete and not self.all(*names)


def keywords_of(program: Program, call: ast.Call) -> Options:
    """The call's keywords, with those that come through `**`."""
    options = Options()
    _add_keywords(program, options, call)
    return options


def entries_of(program: Program, mapping: ast.expr) -> Options:
    """The items that a dict may have, those added after it is made included."""
    options = Options()
    _add_entries(program, options, mapping)
    return options


def _add_keywords(program: Program, options: Options, call: ast.Call) -> None:
    for keyword in call.keywords:
        if keyword.arg:
            options.settings.append(Setting(keyword.arg, keyword, keyword.value))
        else:
            _add_entries(program, options, keyword.value)


def _add_entries(program: Program, options: Options, mapping: ast.expr) -> None:
    for origin in program.values.origins(mapping):
        if isinstance(origin, ast.BinOp) and isinstance(origin.op, ast.BitOr):
            _add_entries(program, options, origin.left)
            _add_entries(program, options, origin.right)
        elif isinstance(origin, ast.Dict) or (isinstance(origin, ast.Call) and dotted(origin.func) == "dict"):
            if origin not in options.dicts:
                options.dicts.append(origin)
                _add_dict(program, options, origin)
        else:
            options.is_complete = False
            if isinstance(origin, ast.arg):
                options.settings += _passed_through(program, origin)


def _passed_through(program: Program, rest: ast.arg) -> list[Setting]:
    """The keywords that callers put into a `**` parameter which is read only once."""
    function = scope_of(rest)
    if not isinstance(function, Function) or function.name == "__init__" or function.args.kwarg is not rest:
        return []
    links = program.calls.callers(function).found if len(loads(rest.arg, function)) == 1 else []
    return [
        Setting(keyword.arg, keyword, keyword.value)
        for link in links
        for keyword in link.call.keywords
        if keyword.arg and not link.parameter_for(keyword.value) and len(program.calls.links(link.call)) == 1
    ]


def _add_dict(program: Program, options: Options, made: ast.Dict | ast.Call) -> None:
    if isinstance(made, ast.Call):
        _add_update(program, options, made)
    for key, value in zip(getattr(made, "keys", ()), getattr(made, "values", ()), strict=True):
        if key is None:
            _add_entries(program, options, value)
        elif isinstance(key, ast.Constant):
            options.settings.append(Setting(str(key.value), key, value))
        else:
            options.is_complete = False
    flow = flow_from(program, made)
    options.is_complete &= all(map(_is_copied, flow.escapes))
    for use in flow.found:
        above, method = parent(use), attribute_on(use)
        if isinstance(above, ast.Subscript) and not is_load(above):
            add_store(options, last_name(above), above.slice, above)
        elif (call := call_of(method)) and last_name(call) == "update":
            _add_update(program, options, call)
        elif method and method.attr not in _READING_METHODS:
            options.is_complete = False
        elif (taker := call_taking(use)) and not _is_copied(use):
            options.is_complete &= not is_unresolved(program, taker)


def _is_copied(use: ast.AST) -> bool:
    """`**` makes a copy, so nothing that gets it can change the dict."""
    above = parent(use)
    if isinstance(above, ast.Dict):
        return any(key is None and item is use for key, item in zip(above.keys, above.values, strict=True))
    return isinstance(above, ast.keyword) and above.arg is None


def _add_update(program: Program, options: Options, call: ast.Call) -> None:
    for given in call.args:
        _add_entries(program, options, given)
    _add_keywords(program, options, call)


def add_computed_stores(program: Program, options: Options, holder: ast.AST) -> None:
    """What this use of an object sets through `setattr`, `vars` or `__dict__`."""
    member, taker = attribute_on(holder), call_taking(holder)
    if taker and last_name(taker) in ("setattr", "__setattr__") and taker.args[:1] == [holder]:
        options.overwrite(argument(taker, 1, "name"))
    elif member and member.attr == "__setattr__":
        call = call_of(member)
        options.overwrite(argument(call, 0, "name") if call else None)
    elif member and member.attr == "__dict__":
        _add_table_stores(program, options, member)
    elif taker and dotted(taker.func) == "vars":
        _add_table_stores(program, options, taker)


def _add_table_stores(program: Program, options: Options, table: ast.expr) -> None:
    if not is_load(table) and isinstance(table, ast.Attribute):
        options.overwrite(None)
        return
    for use in flow_from(program, table).found:
        above, call = parent(use), call_of(attribute_on(use))
        if isinstance(above, ast.Subscript) and not is_load(above):
            options.overwrite(above.slice)
        elif call and last_name(call) == "update":
            added = Options()
            _add_update(program, added, call)
            options.settings += added.settings
            if not added.is_complete:
                options.overwrite(None)
        elif call and last_name(call) == "__setitem__":
            options.overwrite(None)


def add_store(options: Options, name: str, key: ast.expr, target: ast.expr) -> None:
    statement = parent(target)
    if name and isinstance(statement, ast.Assign) and sole_target(statement) is target:
        options.settings.append(Setting(name, key, statement.value))
    else:
        options.is_complete = False
