"""The queries of `codemods.api`. They return plain nodes and names, so that their types can stay fixed."""

import ast

from codemods.analysis.local.syntax import Function, call_of, position
from codemods.analysis.program import Program
from codemods.analysis.project.modules import External
from codemods.analysis.project.references import reads_named
from codemods.analysis.values.uses import flow_from
from codemods.source.file import file_of, parent


def calls_of(program: Program, *names: str) -> list[ast.Call]:
    """Every call of one of these dotted names, however it is imported, in source order."""
    endings = {name.rpartition(".")[2] for name in names}
    reads = (
        read
        for ending in endings
        for file in program.snapshot.files_mentioning(ending)
        for read in reads_named(file, ending)
    )
    calls = {call for read in reads if (call := call_of(read)) and name_of(program, read) in names}
    return sorted(calls, key=position)


def name_of(program: Program, node: ast.AST) -> str | None:
    """The dotted name of the one import, or top-level function or class, that the node means."""
    match list(program.values.objects(node)):
        case [External(name)]:
            return name
        case [found] if isinstance(found, Function | ast.ClassDef) and isinstance(parent(found), ast.Module):
            path = file_of(found).path
            parts = [found.name] if path.stem == "__init__" else [found.name, path.stem]
            for folder in path.parents:
                if not program.modules.is_package(folder):
                    break
                parts.append(folder.name)
            return ".".join(reversed(parts))
    return None


def origins_of(program: Program, node: ast.AST) -> list[ast.AST] | None:
    """The calls, literals and other expressions that may have made the value; None if any is out of sight."""
    origins = program.values.origins(node)
    seen = [origin for origin in origins if isinstance(origin, ast.AST) and not _is_unknown_source(origin)]
    return sorted(seen, key=position) if seen and len(seen) == len(origins) else None


def _is_unknown_source(origin: ast.AST) -> bool:
    """A trail that ends at a variable or parameter has not come to where the value is made."""
    return isinstance(origin, ast.arg | ast.alias | ast.Name | ast.Attribute)


def uses_of(program: Program, node: ast.AST) -> list[ast.expr] | None:
    """The expressions that hold the value where it is finally used; None if it goes out of sight."""
    flow = flow_from(program, node)
    return None if flow.escapes else sorted(flow.found, key=position)
