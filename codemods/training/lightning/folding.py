"""Constant folding for the keys and tests in a LightningModule, as they stand during validation."""

import ast

from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.syntax import enclosing_loops
from codemods.analysis.program import Program
from codemods.analysis.values.trails import Lead, sole_source

UNKNOWN = object()
_DURING_VALIDATION = {"training": False, "validating": True, "sanity_checking": False, "testing": False}


def definition_of(lead: Lead) -> Lead:
    """The expression behind a variable that is bound in one place, outside any loop."""

    def earlier(variable: Lead) -> list[Lead]:
        source = sole_source(variable) if isinstance(variable.node, ast.Name) else None
        is_looped = source and source.calls == variable.calls and enclosing_loops(source.node)
        return [source] if source and not is_looped else []

    return list(reachable([lead], earlier))[-1]


def folded(program: Program, start: Lead, known: dict[str, object] | None = None) -> object:
    """The value of a string or a test, or UNKNOWN. `known` has the values of some variables."""
    if isinstance(start.node, ast.Name) and known and start.node.id in known:
        return known[start.node.id]
    lead = definition_of(start)

    def value(part: ast.AST) -> object:
        return folded(program, lead.at(part), known)

    def joined(*parts: ast.AST) -> object:
        texts = [value(part) for part in parts]
        return "".join(map(str, texts)) if all(isinstance(text, str) for text in texts) else UNKNOWN

    match node := lead.node:
        case ast.Constant():
            return node.value
        case ast.JoinedStr(values=parts):
            return joined(*parts)
        case ast.FormattedValue(value=inner, conversion=-1, format_spec=None):
            return value(inner)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return joined(left, right)
        case ast.Call(func=ast.Attribute(value=template, attr="format"), args=[given], keywords=[]):
            text, filling = value(template), value(given)
            is_plain = isinstance(text, str) and text.count("{") == text.count("{}") == 1
            return str(text).replace("{}", filling) if is_plain and isinstance(filling, str) else UNKNOWN
        case ast.IfExp(test=test, body=one, orelse=other) if (chosen := value(test)) is not UNKNOWN:
            return value(one if chosen else other)
        case ast.UnaryOp(op=ast.Not(), operand=operand) if (truth := value(operand)) is not UNKNOWN:
            return not truth
        case ast.Compare(left=left, ops=[operator], comparators=[right]):
            options = [value(item) for item in getattr(right, "elts", [right])]
            is_membership = isinstance(operator, ast.In | ast.NotIn)
            is_plain = is_membership == hasattr(right, "elts") and UNKNOWN not in (value(left), *options)
            if is_plain and not isinstance(operator, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
                return (value(left) in options) == isinstance(operator, ast.Eq | ast.Is | ast.In)
        case ast.Attribute(attr=name) if name in _DURING_VALIDATION:
            return _DURING_VALIDATION[name]
        case ast.Attribute() if constant := program.values.constant(node):
            return constant.value
    return UNKNOWN
