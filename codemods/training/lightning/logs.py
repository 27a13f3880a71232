"""The keys that a LightningModule logs during validation."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from codemods.analysis.budget import Limit
from codemods.analysis.local.conditions import known_at
from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.scopes import class_of_self
from codemods.analysis.local.syntax import Function, argument, arguments, calls_in, enclosing_loops, receiver
from codemods.analysis.program import Program
from codemods.analysis.project.records import Link
from codemods.analysis.unseen.unknown_code import is_unresolved
from codemods.analysis.values.dicts import table_of
from codemods.analysis.values.trails import Lead, sole_source
from codemods.source.file import parent
from codemods.training.metrics.direction import Direction, direction_of

_VALIDATION_HOOKS = (
    *("validation_step", "validation_step_end", "on_validation_batch_end"),
    *("validation_epoch_end", "on_validation_epoch_end"),
)
_DURING_VALIDATION = {"training": False, "validating": True, "sanity_checking": False, "testing": False}
_NAMED_DIRECTIONS = (
    (Direction.FALLS, re.compile(r"loss(es)?|err(or)?|r?mse|mae|mape|nll|[wc]er|ppl|perplexity|fid")),
    (
        Direction.RISES,
        re.compile(r"acc(uracy)?\d*|f1|auc|auroc|m?iou|dice|precision|recall|r2|psnr|ssim|bleu"),
    ),
)
_STAGE_NAMES = frozenset({"val", "valid", "validation", "eval", "dev"})
_LOGS = ("log", "log_dict")
_UNKNOWN = object()


@dataclass(frozen=True)
class Logged:
    key: str | None
    """None if it cannot be worked out."""
    direction: Direction | None = None
    is_conditional: bool = False


def words_of(key: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z0-9]+|[A-Z0-9]+(?![a-z])", key)]


def validation_logs(program: Program, cls: ast.ClassDef) -> list[Logged]:
    lineage = program.classes.lineage(cls)
    methods = (method for name in _VALIDATION_HOOKS for method in program.classes.declared(lineage, name))
    reader = _Reader(program, lineage)
    return [found for m in methods if isinstance(m, Function) for found in reader.logs(m, (), False)]


def is_never_logged(program: Program, cls: ast.ClassDef, monitor: ast.Constant) -> bool:
    """Whether it names a validation key, although all of those are in sight and it is none of them."""
    key, logged = str(monitor.value), [log.key for log in validation_logs(program, cls)]
    if _STAGE_NAMES.isdisjoint(words_of(key)) or not logged or len(program.classes.external_bases(cls)) > 1:
        return False
    # Lightning may add a suffix, a callback may log too, and so may a hook that runs after validation.
    if any(found is None or key.startswith(found) for found in logged) or program.snapshot.mentioning(
        "module.log"
    ):
        return False
    texts = (text for file in program.snapshot.files_mentioning(key) for text in file.nodes(ast.Constant))
    return not any(text.value == key and not _is_watched(text) for text in texts)


def _is_watched(text: ast.Constant) -> bool:
    above = parent(text)
    if isinstance(above, ast.Dict) and text in above.values:
        return getattr(above.keys[above.values.index(text)], "value", None) == "monitor"
    return getattr(above, "arg", "") == "monitor"


class _Reader:
    """Follows calls with their own arguments, since one helper often logs for every stage."""

    def __init__(self, program: Program, lineage: list[ast.ClassDef]) -> None:
        self._program = program
        self._lineage = lineage
        self._steps = 0

    def logs(self, function: Function, links: tuple[Link, ...], is_conditional: bool) -> Iterator[Logged]:
        """What the function logs, when it is reached through these calls."""
        self._steps += 1
        if self._program.budget.exceeds(Limit.TRAIL, self._steps, function):
            yield Logged(None)
            return
        for call in calls_in(function):
            entered = [link for link in self._links(call) if link.function not in (k.function for k in links)]
            is_log = class_of_self(receiver(call, *_LOGS)) and not entered
            runs = self._runs(call, links) if is_log or entered else False
            if not is_log and not entered and self._may_log_unseen(call):
                yield Logged(None)
            if runs is False:
                continue
            doubtful = is_conditional or runs is None
            if is_log:
                yield from self._logged_by(call, links, doubtful)
            for link in entered:
                yield from self.logs(link.function, (*links, link), doubtful)

    def _may_log_unseen(self, call: ast.Call) -> bool:
        """Whether the call hands the module, or its `log`, to code that may log under keys of its own."""
        given = arguments(call)
        if any(isinstance(g, ast.Attribute) and g.attr in _LOGS and class_of_self(g.value) for g in given):
            return True
        return any(map(class_of_self, given)) and (
            is_unresolved(self._program, call)
            or self._program.calls.runs(call, lambda node: node is not call and receiver(node, *_LOGS))
        )

    def _links(self, call: ast.Call) -> list[Link]:
        """The module's own methods that the call runs."""
        classes = self._program.classes
        links = [link for link in self._program.calls.links(call) if parent(link.function) in self._lineage]
        if isinstance(call.func, ast.Attribute) and class_of_self(call.func.value):
            return [
                link for link in links if link.function in classes.declared(self._lineage, call.func.attr)
            ]
        return links

    def _runs(self, node: ast.AST, links: tuple[Link, ...]) -> bool | None:
        values = [(self._value(Lead(term.test, (), links)), term.holds) for term in known_at(node)]
        if any(value is not _UNKNOWN and bool(value) != holds for value, holds in values):
            return False
        return None if any(value is _UNKNOWN for value, _ in values) else True

    def _logged_by(self, call: ast.Call, links: tuple[Link, ...], is_conditional: bool) -> Iterator[Logged]:
        if on_epoch := argument(call, None, "on_epoch"):
            setting = self._value(Lead(on_epoch, (), links))
            if setting is False:  # only the last batch's value would be left
                return
            is_conditional |= setting is _UNKNOWN
        if receiver(call, "log"):
            key, value = argument(call, 0, "name"), argument(call, 1, "value")
            yield self._logged(self._value(Lead(key, (), links)) if key else None, value, is_conditional)
        elif given := argument(call, 0, "dictionary"):
            yield from self._items(Lead(given, (), links), is_conditional)

    def _items(self, lead: Lead, is_conditional: bool) -> Iterator[Logged]:
        node, _, links, _ = self._source(lead)
        table = table_of(self._program, node)
        returned = [
            Lead(result.value, (), (*links, link))
            for link in (self._links(node) if isinstance(node, ast.Call) else ())
            if link not in links
            for result in link.function.body
            if isinstance(result, ast.Return) and result.value
        ]
        if table:
            for entry in table.entries:
                runs = self._runs(entry.key, links)
                if runs is not False:
                    yield self._logged(entry.name, entry.value, is_conditional or runs is None)
        elif isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                yield self._logged(self._value(Lead(key, (), links)) if key else None, value, is_conditional)
            if not isinstance(parent(node), ast.Call | ast.Return):  # it may gain more keys
                yield Logged(None)
        elif isinstance(node, ast.DictComp):
            yield from self._renamed(node, links, is_conditional)
        elif len(returned) == 1:
            yield from self._items(returned[0], is_conditional)
        else:
            yield Logged(None)

    def _renamed(self, node: ast.DictComp, links: tuple[Link, ...], is_conditional: bool) -> Iterator[Logged]:
        """`{f"val_{key}": value for key, value in metrics.items()}`."""
        match node.generators:
            case [ast.comprehension(target=ast.Tuple(elts=[ast.Name(id=name), _]), iter=items, ifs=[])] if (
                source := receiver(items, "items")
            ):
                for item in self._items(Lead(source, (), links), is_conditional):
                    key = self._value(Lead(node.key, (), links), {name: item.key or _UNKNOWN})
                    yield Logged(key if isinstance(key, str) else None, item.direction, item.is_conditional)
            case _:
                yield Logged(None)

    def _logged(self, key: object, value: ast.expr | None, is_conditional: bool) -> Logged:
        if not isinstance(key, str):
            return Logged(None)
        words = words_of(key)
        named = {way for way, pattern in _NAMED_DIRECTIONS if any(map(pattern.fullmatch, words))}
        traced = direction_of(self._program, value) if value else None
        is_negated = isinstance(value, ast.UnaryOp) or bool({"neg", "negative", "std", "var"} & set(words))
        ways = {traced} if traced else set() if is_negated else named
        return Logged(key, ways.pop() if len(ways) == 1 else None, is_conditional)

    def _source(self, lead: Lead) -> Lead:
        """The expression behind a variable that is bound in one place, outside any loop."""

        def earlier(variable: Lead) -> list[Lead]:
            source = sole_source(variable) if isinstance(variable.node, ast.Name) else None
            is_looped = source and source.calls == variable.calls and enclosing_loops(source.node)
            return [source] if source and not is_looped else []

        return list(reachable([lead], earlier))[-1]

    def _value(self, start: Lead, known: dict[str, object] | None = None) -> object:
        if isinstance(start.node, ast.Name) and known and start.node.id in known:
            return known[start.node.id]
        lead = self._source(start)

        def value(part: ast.AST) -> object:
            return self._value(lead.at(part), known)

        def joined(*parts: ast.AST) -> object:
            texts = [value(part) for part in parts]
            return "".join(map(str, texts)) if all(isinstance(text, str) for text in texts) else _UNKNOWN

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
                return str(text).replace("{}", filling) if is_plain and isinstance(filling, str) else _UNKNOWN
            case ast.IfExp(test=test, body=one, orelse=other) if (chosen := value(test)) is not _UNKNOWN:
                return value(one if chosen else other)
            case ast.UnaryOp(op=ast.Not(), operand=operand) if (truth := value(operand)) is not _UNKNOWN:
                return not truth
            case ast.Compare(left=left, ops=[operator], comparators=[right]):
                options = [value(item) for item in getattr(right, "elts", [right])]
                is_membership = isinstance(operator, ast.In | ast.NotIn)
                is_plain = is_membership == hasattr(right, "elts") and _UNKNOWN not in (value(left), *options)
                if is_plain and not isinstance(operator, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
                    return (value(left) in options) == isinstance(operator, ast.Eq | ast.Is | ast.In)
            case ast.Attribute(attr=name) if name in _DURING_VALIDATION:
                return _DURING_VALIDATION[name]
            case ast.Attribute() if constant := self._program.values.constant(node):
                return constant.value
        return _UNKNOWN
