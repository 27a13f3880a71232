"""`transformers.AdamW` is used, which transformers 4.50 removed.

Symptom
    `ImportError: cannot import name 'AdamW' from 'transformers'`.

Cause
    It gave way to `torch.optim.AdamW`, whose defaults differ: `eps` is 1e-8, not 1e-6, and
    `weight_decay` is 0.01, not 0. Changing only the import changes training.

Example
    ```diff
    -from transformers import AdamW
    +from torch.optim import AdamW
    -optimizer = AdamW(model.parameters(), lr=2e-5)
    +optimizer = AdamW(model.parameters(), lr=2e-5, eps=1e-6, weight_decay=0.0)
    ```

Withheld
    For `correct_bias` in a parameter group; for `**kwargs` that are not written out; and where the class is
    passed around and not all its calls are in sight. The fix is graded `review` if it drops a `correct_bias`
    that may be off, which torch has no equivalent for; if only `eval` can reach the import; or if the target
    stays below transformers 4.50. Nothing is reported if the project puts an `AdamW` into transformers, or
    ships a copy of transformers that has one. If that copy lies inside another package and the project
    changes `sys.path`, the fix is withheld.

Reference
    https://pytorch.org/docs/stable/generated/torch.optim.AdamW.html
"""

import ast
from collections.abc import Iterator

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, place
from codemods.fixes.names import spell_import
from codemods.operations import Delete, DropImportedNames, EditArguments, Insert, Operation, Replace
from codemods.passes.upgrades.keywords import require_no_effect
from codemods.passes.upgrades.vendoring import is_vendored, patch_of, require_no_inner_copy
from codemods.queries import (
    External,
    Options,
    Program,
    SourceFile,
    argument,
    backward_slice,
    binders,
    block_of,
    call_of,
    code_of,
    constant_value,
    entries_of,
    file_of,
    flow_from,
    imported_as,
    is_in_annotation,
    is_load,
    is_searched_at_run_time,
    is_type_test,
    keywords_of,
    last_name,
    loads,
    parent,
    position,
    possible_importers,
    reaching,
    reads_in,
    reads_named,
    scope_of,
    sole_target,
    statement_of,
    tries_around,
    written_entries,
)
from codemods.training import catalogue

NAME = "removed-transformers-adamw"
_MESSAGE = "`transformers.AdamW` was removed in transformers 4.50."
_REMOVED = ("correct_bias", "no_deprecation_warning")
_OLD_DEFAULTS = ((3, "eps", "1e-6"), (4, "weight_decay", "0.0"))
_NOTE = "torch adds `eps` after the bias correction, not before, so updates differ where gradients are tiny."
_BIAS_NOTE = (
    "torch's AdamW always corrects the bias. With `correct_bias` off, the first thousand or so updates were "
    "larger, by up to 6.6 times at the default betas."
)
_EVAL_NOTE = "If `eval` calls `AdamW`, give it the old defaults: `eps=1e-6, weight_decay=0.0`."


def _subjects(program: Program) -> list[SourceFile]:
    snapshot = program.snapshot
    paths = (path for path in snapshot.mentioning("AdamW") if b"transformers" in snapshot.contents[path])
    return [
        file for path in paths if program.modules.may_take(path, "AdamW") and (file := snapshot.file(path))
    ]


def _inspect(program: Program, file: SourceFile) -> Iterator[Finding]:
    imported = (a for a in file.nodes(ast.alias) if a.name == "AdamW" and _is_from_transformers(a))
    aliases = [alias for alias in imported if _is_old(program, alias) and not _has_fallback(alias)]
    reads = [
        node
        for node in reads_named(file, "AdamW")
        if _is_old(program, node) and not _is_reexported(node, aliases)
    ]
    if not (aliases or reads) or is_vendored(program, "transformers", "AdamW"):
        return
    if not patch_of(program, "transformers", "AdamW"):
        first = min((*aliases, *reads), key=position)
        yield Finding.planned(NAME, first, _MESSAGE, lambda: _fix(program, aliases, reads))


def _is_old(program: Program, node: ast.AST) -> bool:
    return program.values.external_name(node) in catalogue.TRANSFORMERS_ADAMW


def _is_from_transformers(binder: ast.AST) -> bool:
    statement = parent(binder)
    return isinstance(statement, ast.ImportFrom) and (statement.module or "").startswith("transformers")


def _has_fallback(alias: ast.alias) -> bool:
    """Whether it is `try: from transformers import AdamW`, with another AdamW in the handler."""
    others = binders(imported_as(alias), scope_of(alias))
    return bool(tries_around(alias)) and not all(map(_is_from_transformers, others))


def _is_reexported(read: ast.expr, aliases: list[ast.alias]) -> bool:
    """Whether the name comes from another module of the project, whose import is the one to report."""
    found = reaching(read, read.id).binders if isinstance(read, ast.Name) else ()
    return any(isinstance(binder, ast.alias) and binder not in aliases for binder in found)


def _fix(program: Program, aliases: list[ast.alias], reads: list[ast.expr]) -> Fix:
    require_no_inner_copy(program, "transformers", "AdamW")
    operations: list[Operation] = []
    for alias in aliases:
        operations += _import_from_torch(program, alias)
    for read in reads:
        call = call_of(read)
        operations += _keep_old_behaviour(program, call) if call else []
        spelling = code_of(read)
        if not isinstance(read, ast.Name) or not reaching(read, read.id).binders:
            spelling, imports = spell_import(program, "torch.optim.AdamW", read)
            operations += imports
        if call is None and not is_in_annotation(read) and not is_type_test(read):
            _require_only_called(program, read)
            partial, imports = spell_import(program, "functools.partial", read)
            defaults = ", ".join(f"{name}={value}" for _, name, value in _OLD_DEFAULTS)
            spelling = f"{partial}({spelling}, {defaults})"
            operations += imports
        operations += [Replace(read, spelling)] if spelling != code_of(read) else []
    target = program.target("transformers", [*aliases, *reads][0])
    doubts = [_BIAS_NOTE] if any(_may_skip_correction(program, call_of(read)) for read in reads) else []
    doubts += [_EVAL_NOTE] if any(map(_is_left_to_eval, aliases)) else []
    grade = Grade.CERTAIN if target.may_reach("4.50") and not doubts else Grade.REVIEW
    notes = [*doubts, _NOTE] if reads else doubts
    return Fix("Use `torch.optim.AdamW` with the old defaults", operations, grade, notes)


def _may_skip_correction(program: Program, call: ast.Call | None) -> bool:
    bias = argument(call, 5, "correct_bias") if call else None
    return bias is not None and not constant_value(program, bias)


def _is_left_to_eval(alias: ast.alias) -> bool:
    names = file_of(alias).names
    return "eval" in names and imported_as(alias) not in names


def _import_from_torch(program: Program, alias: ast.alias) -> list[Operation]:
    statement, name = parent(alias), imported_as(alias)
    assert isinstance(statement, ast.ImportFrom)
    _require_not_reexported(program, alias)
    code = f"from torch.optim import {code_of(alias)}"
    nearby = (other for other in binders(name, scope_of(alias)) if statement_of(other) in block_of(statement))
    has_torch = any(program.values.external_name(other) == "torch.optim.AdamW" for other in nearby)
    if len(statement.names) == 1:
        return [Delete(statement) if has_torch else Replace(statement, code)]
    return [
        *([] if has_torch else [Insert(statement, "before", code)]),
        DropImportedNames(statement, (alias,)),
    ]


def _require_not_reexported(program: Program, alias: ast.alias) -> None:
    """Nothing, or raises CannotFix. Calls that get the class from this module would get torch's defaults."""
    file, name = file_of(alias), imported_as(alias)
    if is_searched_at_run_time(program, file, name):
        raise CannotFix("this module's names are looked up at run time, so not every call of it is in sight")
    reads = reads_in(program, possible_importers(program, file, name), file.tree)
    for read in reads.all(f"uses of `{name}`"):
        if isinstance(read, ast.Attribute):
            is_direct = all(isinstance(module, External) for module in program.values.origins(read.value))
        else:
            is_direct = any(map(_is_from_transformers, reaching(read, last_name(read)).binders))
        if not is_direct and _is_old(program, read):
            raise CannotFix(f"{place(read)} gets the class from this module; import it there directly")


def _require_only_called(program: Program, read: ast.expr) -> None:
    """Nothing, or raises CannotFix unless a `partial` with the old defaults can stand in for the class."""
    flow = flow_from(program, read)
    calls = [call_of(use) for use in flow.found]
    if flow.escapes or not calls or not all(call and _suits_a_partial(program, call) for call in calls):
        raise CannotFix(
            f"at {place(read)} the class is not called directly, so its old defaults cannot be kept"
        )


def _suits_a_partial(program: Program, call: ast.Call) -> bool:
    options = _keywords(program, call)
    return len(call.args) <= 2 and not options.named(*_REMOVED) and not _integer_betas(call, options)


def _keywords(program: Program, call: ast.Call) -> Options:
    """The call's keywords. Raises CannotFix unless it surely gets each, and the removed ones directly."""
    options = keywords_of(program, call)
    if (
        any(isinstance(given, ast.Starred) for given in call.args)
        or not all(keyword.arg or _is_private_dict(program, keyword.value) for keyword in call.keywords)
        or any(entry.key not in call.keywords for entry in options.named(*_REMOVED))
    ):
        raise CannotFix(
            f"the call at {place(call)} unpacks its arguments, which may rely on the old defaults"
        )
    return options


def _is_private_dict(program: Program, read: ast.expr) -> bool:
    """Whether it is the only read of a variable that holds one written-out dict."""
    match program.values.origins(read):
        case [ast.AST() as made] if written_entries(made) is not None:
            target = sole_target(parent(made))
            return isinstance(target, ast.Name) and loads(target.id, scope_of(target)) == [read]
    return False


def _integer_betas(call: ast.Call, options: Options) -> list[ast.Constant]:
    """The betas that have to become floats, since torch rejects mixed types."""
    pairs = (*call.args[2:3], *(entry.value for entry in options.named("betas")))
    betas = (beta for pair in pairs for beta in getattr(pair, "elts", ()))
    return [beta for beta in betas if isinstance(beta, ast.Constant) and isinstance(beta.value, int)]


def _keep_old_behaviour(program: Program, call: ast.Call) -> list[Operation]:
    """The edits to the arguments under which torch's AdamW trains as the old one did."""
    options = _keywords(program, call)
    groups = argument(call, 0, "params")
    sources = backward_slice(program, groups, opaque=lambda n: isinstance(n, ast.Attribute)) if groups else ()
    for source in sources:
        if isinstance(source, ast.Dict | ast.Call) and entries_of(program, source).named("correct_bias"):
            raise CannotFix(f"torch's AdamW would ignore the `correct_bias` of the group at {place(source)}")
    for item in file_of(call).nodes(ast.Subscript):
        if last_name(item) == "correct_bias" and not is_load(item):  # as on `optimizer.param_groups`
            raise CannotFix(f"torch's AdamW would ignore the `correct_bias` that {place(item)} sets")
    drop = (*call.args[5:], *(entry.key for entry in options.named(*_REMOVED)))
    for entry in options.named(*_REMOVED):
        require_no_effect(entry.value)
    add = tuple(
        f"{name}={value}"
        for index, name, value in _OLD_DEFAULTS
        if len(call.args) <= index and not options.named(name)
    )
    operations: list[Operation] = [EditArguments(call, add, drop)] if add or drop else []
    return [*operations, *(Replace(beta, f"{beta.value!r}.0") for beta in _integer_betas(call, options))]


PASS = Pass(
    NAME,
    _subjects,
    _inspect,
    errors=(
        r"cannot import name 'AdamW' from 'transformers",
        r"transformers\S* has no attribute '?AdamW",
        r"This implementation of AdamW is deprecated",
    ),
)
