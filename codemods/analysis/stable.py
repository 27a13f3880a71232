"""The queries of `codemods.api`. They return plain nodes and names, so that their types can stay fixed."""

import ast
import re

from codemods.analysis.local.syntax import Function, call_of, position
from codemods.analysis.program import Program
from codemods.analysis.project.modules import External
from codemods.analysis.project.references import attributes_named, reads_named
from codemods.analysis.values.uses import flow_from
from codemods.source.file import code_of, file_of, parent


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


def method_calls(program: Program, *names: str) -> list[ast.Call]:
    """Every call `anything.name(...)` of one of these methods, in source order."""
    files = program.snapshot.files_mentioning(*(f".{name}(" for name in names))
    return sorted(filter(None, map(call_of, attributes_named(files, *names))), key=position)


def keywords_named(program: Program, name: str) -> list[ast.keyword]:
    """Every keyword argument that is spelt so, in source order. `async` is found too."""
    files = program.snapshot.files_mentioning(f"{name}=", f"{name} =")
    keywords = (keyword for file in files for keyword in file.nodes(ast.keyword))
    # The tree has a stand-in for `async`, so the text decides.
    return sorted((k for k in keywords if re.match(rf"\(?{re.escape(name)}\s*=", code_of(k))), key=position)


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
