"""A module imports a deleted part of apex at its top, which stops every script that imports it.

Symptom
    `ImportError: cannot import name 'amp' from 'apex'`, in a script that does not use apex itself.

Cause
    Some use of apex in a shared module cannot be converted, so its import stays. Moved into the functions
    that need it, the import fails only for those who call them.

Example
    ```diff
     import torch
    -from apex import RNN
     def recurrent(size):
    +    from apex import RNN
         return RNN.mLSTM(size, size, 1)
     def predict(model, x):
         return model(x)
     if __name__ == "__main__":
         print(predict(torch.nn.Linear(2, 2), torch.ones(2)))
    ```

Withheld
    Nothing is reported while the use has a default fix, if the module needs apex as it is imported, or if
    every script that imports the module calls the code that needs apex.

Reference
    https://github.com/NVIDIA/apex/pull/1896
"""

import ast
from collections.abc import Iterator

from codemods.api import Pass
from codemods.findings import Finding, Fix, Grade, Location, display_path
from codemods.fixes.orphans import may_be_read_unseen
from codemods.fixes.threading import at_start
from codemods.operations import Delete
from codemods.passes.apex import apex_amp, apex_fused, apex_parallel
from codemods.passes.apex.apex_amp.grouping import groups
from codemods.passes.apex.import_guards import reads_of_import
from codemods.passes.apex.uses import apex_files, apex_imports
from codemods.queries import (
    Function,
    Imported,
    Program,
    SourceFile,
    ancestors,
    binders,
    code_of,
    file_of,
    imported_as,
    is_main_guard,
    parent,
    statement_in,
)

NAME = "apex-import-blocks-others"


def _inspect(program: Program, file: SourceFile) -> Iterator[Finding]:
    for statement in file.tree.body:
        aliases = [a for a in apex_imports(program, file) if parent(a) is statement]
        if not aliases or len(aliases) < len(getattr(statement, "names", ())):
            continue
        reads = [read for alias in aliases for read in reads_of_import(alias)]
        users = dict.fromkeys(map(_outermost_function, reads))
        functions = list(filter(None, users))
        if not functions or None in users or not _can_move(program, aliases):
            continue
        script = _script_without(program, file, reads)
        if script and _stays(program, reads):
            moves = [at_start(function, code_of(statement)) for function in functions]
            yield Finding(
                NAME,
                Location.of(statement),
                f"This import stops {display_path(script.path)}, which does not call the code that needs it.",
                Fix("Import apex where it is used", [Delete(statement), *moves]),
            )


def _outermost_function(read: ast.AST) -> Function | None:
    """The outermost function in whose body the node is."""
    around = (f for f in ancestors(read) if isinstance(f, Function) and statement_in(f.body, read))
    return next(reversed(list(around)), None)


def _can_move(program: Program, aliases: list[ast.alias]) -> bool:
    return all(
        alias.name != "*"
        and binders(imported_as(alias), file_of(alias).tree) == [alias]
        and not may_be_read_unseen(program, alias, imported_as(alias))
        and not any(arg.arg == imported_as(alias) for arg in file_of(alias).nodes(ast.arg))
        for alias in aliases
    )


def _script_without(program: Program, file: SourceFile, reads: list[ast.Name]) -> SourceFile | None:
    """A script that imports the file, and runs none of the reads."""
    paths = program.index.in_same_program(program.snapshot.mentioning("__main__"), file.path)
    for script in filter(None, map(program.snapshot.file, sorted(paths))):
        is_script = any(isinstance(s, ast.If) and is_main_guard(s.test) for s in script.tree.body)
        if is_script and file in Imported(program, [script]):
            if not program.calls.runs(script.tree, set(reads).__contains__):
                return script
    return None


def _stays(program: Program, reads: list[ast.Name]) -> bool:
    """Whether one of the reads has a finding without a default fix."""
    file, places = file_of(reads[0]), {Location.of(read).line for read in reads}
    subjects: list[tuple[Pass, object]] = [
        (rule, file) for rule in (apex_parallel.PASS, apex_fused.PASS, apex_amp.PASS)
    ]
    subjects += [(apex_amp.PASS, group) for group in groups(program) if file in group.files]
    return any(
        site.location.path == file.path and site.location.line in places
        for rule, subject in subjects
        for finding in rule.inspect(program, subject)
        if not finding.fix or finding.fix.grade is Grade.REVIEW
        for site in (finding, *finding.related)
    )


PASS = Pass(NAME, apex_files, _inspect)
