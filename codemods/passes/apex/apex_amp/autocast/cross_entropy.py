"""Keeps binary cross entropy out of autocast, which refuses it whatever its inputs."""

import ast
import itertools
from collections.abc import Collection, Iterator

from codemods.findings import CannotFix, place
from codemods.operations import Operation, Replace
from codemods.passes.apex.apex_amp.autocast.definitions import define, place_for_definition
from codemods.passes.apex.apex_amp.autocast.dtypes import has_autocast_off
from codemods.passes.apex.apex_amp.autocast.regions import Region, RegionFinder
from codemods.passes.apex.apex_amp.draft import Draft
from codemods.passes.apex.suffixes import as_float32
from codemods.queries import (
    Imported,
    Program,
    SourceFile,
    ancestors,
    argument,
    call_of,
    call_taking,
    callers_around,
    calls_in,
    calls_leading_to,
    class_of_method,
    dotted,
    executed,
    file_of,
    flow_from,
    has_unpacking,
    is_load,
    is_type_test,
    is_within,
    last_name,
    parent,
    receiver,
    scope_of,
)
from codemods.training.catalogue import BINARY_CROSS_ENTROPY, TENSOR_METHODS

_LAYER = """\
class {name}({original}):
\tdef forward(self, input, target):
\t\twith {disabled}:
\t\t\treturn super().forward(input.float(), target.float())"""
_FUNCTION = """\
def {name}(input, target, *args, **kwargs):
\twith {disabled}:
\t\treturn {original}(input.float(), target.float(), *args, **kwargs)"""


class CrossEntropies:
    """The calls of binary cross entropy that may run with the `own` files, and do not turn autocast off."""

    def __init__(self, finder: RegionFinder, own: Collection[SourceFile]) -> None:
        self._program = finder.program
        self._finder = finder
        calls, self._escaping = _find_calls(finder.program, own)
        self._calls = [call for call in calls if not has_autocast_off(call)]

    def cut(self, region: Region) -> Region | None:
        """The region up to the first statement that calls one itself; None if no model runs before that.

        It stays whole if it would lose a later forward pass.
        """
        statements = region.statements
        head = list(itertools.takewhile(lambda statement: not self._calls_in(statement), statements))
        rest = statements[len(head) :]
        ahead = list(self.predictions_in(rest))
        later = (call for statement in rest for call in self._other_calls_in(statement))
        if not rest or any(self._finder.is_forward(call) and not is_within(call, ahead) for call in later):
            return region
        return Region(region.first, head[-1]) if any(map(self._runs_model, head)) else None

    def predictions_in(self, statements: list[ast.stmt]) -> Iterator[ast.expr]:
        """`model(x)` in `loss = criterion(model(x), y)`, which can be computed ahead, under autocast."""
        for statement in statements:
            for call in self._calls_in(statement) if isinstance(statement, ast.Assign) else ():
                outer = (above for above in ancestors(call) if above in executed(statement)[1:])
                is_plain = all(isinstance(above, ast.BinOp) for above in outer)
                if is_plain and call.args and self._runs_model(call.args[0]):
                    yield call.args[0]

    def under_autocast(self, inside: Collection[ast.AST]) -> list[ast.Call]:
        """The calls that are in the code `inside` autocast, or in other functions that it may run."""
        run = {node for code in inside for node in self._program.calls.all_run_by(code)}
        scopes = set(map(scope_of, inside))
        return [
            call
            for call in self._calls
            if call in run or (scope_of(call) not in scopes and self._may_run_anywhere(call))
        ]

    def replace_escaping(self) -> Iterator[Operation]:
        """Puts a twin that turns autocast off in the place of each one whose calls cannot all be found."""
        for read in self._escaping:
            draft, anchor = Draft(self._program), place_for_definition(read)
            is_layer = _is_layer(self._program, read)
            original = "torch.nn.BCELoss" if is_layer else "torch.nn.functional.binary_cross_entropy"
            template = (_LAYER if is_layer else _FUNCTION).format(
                name="{name}",
                original=draft.imported(original, anchor),
                disabled=draft.disabled("autocast", anchor),
            )
            name, definition = define(
                "Float32BCELoss" if is_layer else "float32_binary_cross_entropy", template, read
            )
            yield from (*draft.operations, *definition, Replace(read, name))

    def _calls_in(self, statement: ast.stmt) -> list[ast.Call]:
        return [call for call in calls_in(statement) if call in self._calls]

    def _other_calls_in(self, code: ast.AST) -> list[ast.Call]:
        return [call for call in calls_in(code) if call not in self._calls]

    def _runs_model(self, code: ast.AST) -> bool:
        return any(map(self._finder.is_forward, self._other_calls_in(code)))

    def _may_run_anywhere(self, call: ast.Call) -> bool:
        # Calls between layers cannot all be followed, so what a method runs may run in any region.
        sites = calls_leading_to(self._program, call)
        return any(class_of_method(scope_of(s)) or callers_around(self._program, s).gaps for s in sites)


def cast_operands(call: ast.Call) -> list[Operation]:
    """Casts the prediction and the target of a binary cross entropy."""
    tensors = filter(None, (argument(call, 0, "input"), argument(call, 1, "target")))
    return [as_float32(tensor) for tensor in tensors if not _is_float32(tensor)]


def _find_calls(program: Program, own: Collection[SourceFile]) -> tuple[list[ast.Call], list[ast.expr]]:
    """The calls that can be edited, and the reads of the function or of `BCELoss` that have other calls."""
    escaping: list[ast.expr] = []
    compared: list[ast.expr] = []
    imported = Imported(program, own)
    found: list[ast.Call] = []
    for read in program.reads_of(BINARY_CROSS_ENTROPY, ("BCELoss", "binary_cross_entropy")):
        file, call = file_of(read), call_of(read)
        is_another_script = file not in imported and file.attributes.get("backward")
        if is_another_script or not program.index.may_run_with(own, file):
            continue
        compared += [read] if isinstance(parent(read), ast.Compare) else []
        if is_type_test(read) or _is_exempt(read):
            continue
        is_layer = _is_layer(program, read)
        flow = flow_from(program, call) if call and is_layer else None
        calls = list(filter(None, map(call_of, flow.found) if flow is not None else [call]))
        # An object from an unknown caller may have an attribute of the same name; that is no call of ours.
        escapes = flow is not None and not all(
            _is_only_read(escape) or _is_exempt(escape) for escape in flow.escapes
        )
        if not call or escapes or any(map(has_unpacking, calls)):
            escaping.append(read)
        else:
            found += calls
    if escaping and compared:
        raise CannotFix(
            f"autocast refuses the binary cross entropy at {place(escaping[0])}, which the loop may run"
        )
    return list(dict.fromkeys(found)), escaping


def _is_layer(program: Program, read: ast.expr) -> bool:
    return last_name(read) == "BCELoss" or (program.values.external_name(read) or "").endswith("BCELoss")


def _is_exempt(node: ast.AST) -> bool:
    """Whether it is called with autocast off, or is the base of a class that turns autocast off."""
    above = parent(node)
    if isinstance(above, ast.ClassDef):
        return any(has_autocast_off(inner) for inner in ast.walk(above) if isinstance(inner, ast.Return))
    taker = call_taking(node)
    is_decorated = (
        taker is not None and isinstance(taker.func, ast.Call) and last_name(taker.func) == "autocast"
    )
    return is_decorated or (call_of(node) is not None and has_autocast_off(node))


def _is_only_read(escape: ast.AST) -> bool:
    is_used = call_of(escape) or call_taking(escape)
    return isinstance(escape, ast.Attribute) and is_load(escape) and not is_used


def _is_float32(tensor: ast.expr) -> bool:
    if isinstance(tensor, ast.Call) and dotted(tensor.func) in ("torch.ones", "torch.zeros"):
        return not argument(tensor, None, "dtype")
    inner = receiver(tensor, *TENSOR_METHODS)
    return inner is not None and (last_name(tensor) == "float" or _is_float32(inner))
