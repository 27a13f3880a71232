"""Undoes casts to float16 that were written by hand. Under autocast, weights and inputs stay float32."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, partial

from codemods.findings import CannotFix, place
from codemods.fixes.names import spell_import
from codemods.fixes.pruning import Pruner
from codemods.operations import Operation, Replace
from codemods.passes.apex.apex_amp.autocast.dtypes import calls_an_instance
from codemods.passes.apex.apex_amp.autocast.regions import Region, statements_of
from codemods.passes.apex.apex_amp.groups import INITIALIZE, SCALE_LOSS, Group
from codemods.passes.apex.surroundings import all_call_sites, is_in_layer, is_within, method_calls_named
from codemods.queries import (
    External,
    Function,
    Program,
    SourceFile,
    ancestors,
    argument,
    arguments,
    attribute_on,
    call_of,
    call_taking,
    calls_in,
    class_of_self,
    code_of,
    conditions_of,
    executed,
    file_of,
    ingredients,
    is_main_guard,
    is_pure,
    known_at,
    last_name,
    operand,
    parent,
    position,
    reachable,
    receiver,
    remembered,
    returned_values,
    same_code,
    scope_of,
    sole_target,
    statement_of,
    variables_in,
)
from codemods.training.models.usage import is_layer, wholes_of

_MODEL_NAME = re.compile("model|net|ema", re.IGNORECASE)
_CAST_METHODS = ("half", "to", "type")
_BATCH_METHODS = ("__iter__", "__next__", "__getitem__")
_WIDER = {
    "torch.half": "torch.float",
    "torch.float16": "torch.float32",
    "torch.cuda.HalfTensor": "torch.cuda.FloatTensor",
}


class Halves:
    """The hand-written casts to float16 in and around a group's training code."""

    def __init__(self, program: Program, group: Group, regions: Collection[Region]) -> None:
        self._program = program
        self._group = group
        self._regions = regions
        self._models = group.models(program)
        self._sites = {scope_of(use.node) for use in group.uses if use.name in (INITIALIZE, SCALE_LOSS)}
        self._flags = {name for use in group.uses for name in _flags_over(use.node)}
        self._flags |= {last_name(argument(call, 2, "enabled")) for call in group.calls(INITIALIZE)} - {""}
        self.notes: list[str] = []

    def convert(self, pruner: Pruner) -> list[Operation]:
        """The edits that undo the casts. Raises CannotFix for one that would meet float32 weights."""
        neighbours = {
            f for scope in self._sites for f in _functions_with_casts(self._program, file_of(scope))
        }
        callees = {f for scope in self._sites for f in self._program.calls.functions_run_by(scope)}
        self._check_no_type_is_looked_up()
        loaders = {scope_of(cast) for cast in self._casts_of_inputs if _is_cast(self._program, cast)}
        operations: list[Operation] = []
        for scope in sorted({*self._sites, *neighbours, *callees, *loaders}, key=position):
            casts = [cast for cast in _casts_in(self._program, scope) if not self._is_on_another_path(cast)]
            # An evaluation that halves both its model and its inputs keeps to itself.
            if scope in self._sites or not any(map(self._is_on_a_model, casts)):
                operations += [operation for cast in casts for operation in self._convert(cast, pruner)]
        return operations

    def _check_no_type_is_looked_up(self) -> None:
        for cast in self._casts_of_inputs:
            for dtype in arguments(cast):
                if _is_looked_up(self._program, dtype) and not self._is_on_another_path(cast):
                    raise _unknown_type(dtype)

    @cached_property
    def _casts_of_inputs(self) -> list[ast.Call]:
        """The casts that the trained model's inputs pass through, from the loaders on."""
        calls = self._calls_on_trained_model({scope_of(region.first) for region in self._regions})
        forwards = (call for call in calls if last_name(call) not in ("to", "load_state_dict", "train"))
        roots: list[ast.AST] = [given for call in forwards for given in arguments(call)]
        found: dict[ast.AST, None] = {}
        while roots:
            fed = ingredients(self._program, *roots, opaque=self._has_own_type)
            new = [node for node in fed if node not in found]
            found |= dict.fromkeys(new)
            roots = [batch for node in new for batch in _batches(self._program, node) if batch not in found]
        casts = (node for node in found if isinstance(node, ast.Call) and receiver(node, *_CAST_METHODS))
        return [cast for cast in casts if not self._is_on_a_model(cast) and not _is_harmless(cast)]

    def _calls_on_trained_model(self, scopes: Iterable[ast.AST]) -> list[ast.Call]:
        """The calls of the model or its methods, in these scopes and in those that use amp."""
        calls = (call for scope in sorted({*self._sites, *scopes}, key=position) for call in calls_in(scope))
        return [call for call in calls if self._may_be_trained(call.func)]

    def _has_own_type(self, node: ast.AST) -> bool:
        return receiver(node, "float", "long") is not None or calls_an_instance(self._program, node)

    def _is_on_another_path(self, cast: ast.Call) -> bool:
        """Whether it runs only under a setting that rules amp out, such as an older way of using float16."""
        callers = partial(all_call_sites, self._program)
        sites = reachable([cast], lambda site: () if self._rules_amp_out(site) else callers(site))
        return all(self._rules_amp_out(site) or callers(site) for site in sites)

    def _rules_amp_out(self, node: ast.AST) -> bool:
        """Whether a condition over the node contradicts one over each `initialize`."""
        terms = (term for term in known_at(node) if isinstance(term.test, ast.Attribute | ast.Compare))
        opposites = {(ast.dump(term.test), not term.holds) for term in terms}
        calls = self._group.calls(INITIALIZE)
        return bool(calls) and all(
            any((ast.dump(term.test), term.holds) in opposites for term in known_at(call)) for call in calls
        )

    def _is_on_a_model(self, cast: ast.Call) -> bool:
        subject = _subject(cast)
        made = self._program.values.objects(subject)
        is_layers = any(is_layer(self._program, o) for o in made) or made & self._models
        return bool(is_layers or _MODEL_NAME.search(last_name(subject)) or class_of_self(subject))

    def _convert(self, cast: ast.Call, pruner: Pruner) -> list[Operation]:
        flags = _flags_over(cast)
        shares_flag = bool(flags & self._flags)
        is_input = not self._is_on_a_model(cast) and not _is_on_weights(cast)
        if not shares_flag and self._is_unrelated(cast, is_input):
            return []
        is_ours = file_of(cast) in map(file_of, self._sites)
        if is_input and is_ours and (shares_flag or not flags) and not self._has_half_model(cast):
            return self._undo(cast, pruner, is_optional=bool(flags))
        if is_input and flags and not shares_flag and self._runs_only_in_regions(cast):
            self.notes.append(f"The optional cast to float16 at {place(cast)} now works only under autocast.")
            return []
        if is_input and self._has_half_model(cast) and self._is_uncalled(scope_of(cast)):
            self.notes.append(f"The cast at {place(cast)} now suits only a model that is float16 by hand.")
            return []
        raise CannotFix(f"the cast to float16 at {place(cast)} would meet float32 weights; remove it first")

    def _is_uncalled(self, scope: ast.AST) -> bool:
        """Whether the scope is a function that the project surely does not call."""
        if not isinstance(scope, Function):
            return False
        callers = self._program.calls.callers(scope)
        return not callers.found and not callers.gaps

    def _is_unrelated(self, cast: ast.Call, is_input: bool) -> bool:
        """Whether it casts neither the trained model nor its input, but an export or a cache, say."""
        if is_in_layer(self._program, cast) or _is_on_weights(cast):
            return False
        if not is_input:
            return not self._may_be_trained(_subject(cast))
        if cast in self._casts_of_inputs:
            return False
        given = [node for call in self._calls_on_trained_model([scope_of(cast)]) for node in arguments(call)]
        return cast not in ingredients(
            self._program, *given, opaque=partial(calls_an_instance, self._program)
        )

    def _may_be_trained(self, node: ast.expr) -> bool:
        held = {origin for whole in wholes_of(node) for origin in self._program.values.objects(whole)}
        is_unknown = not self._group.initializers or any(isinstance(origin, ast.arg) for origin in held)
        is_named_so = any(_MODEL_NAME.search(last_name(whole)) for whole in wholes_of(node))
        return bool(held & self._models) or (is_unknown and is_named_so)

    def _has_half_model(self, cast: ast.Call) -> bool:
        """Whether the cast's function may also serve a model that is float16 by hand."""
        if scope_of(cast) in self._sites:
            return False
        calls = method_calls_named(self._program.snapshot.files_mentioning(".half("), "half")
        halved = map(file_of, filter(self._is_on_a_model, calls))
        return any(self._program.index.may_run_with([file_of(cast)], file) for file in halved)

    def _runs_only_in_regions(self, cast: ast.Call) -> bool:
        calls = (call for scope in self._sites for call in calls_in(scope))
        running = (call for call in calls if self._program.calls.reaches(call, cast))
        return all(is_within(call, statements_of(self._regions)) for call in running)

    def _undo(self, cast: ast.Call, pruner: Pruner, *, is_optional: bool) -> list[Operation]:
        subject, above = _subject(cast), parent(cast)
        target = sole_target(above)
        if last_name(cast) != "half":
            return [op for given in _float16_types(self._program, cast) for op in self._widen(given)]
        # Where the float32 path uses the tensor as it is, it needs no cast at all.
        widened = f"{operand(subject)}.float"
        alike = (ast.unparse(subject), ast.unparse(ast.parse(f"{widened}()")))
        if isinstance(above, ast.IfExp) and ast.unparse(above.orelse) in alike:
            return [Replace(above, code_of(above.orelse))]
        branch = parent(statement_of(cast))
        if target and isinstance(branch, ast.If) and branch.body == [above] and is_pure(branch.test):
            if list(map(ast.unparse, branch.orelse)) == [f"{ast.unparse(target)} = {alike[1]}"]:
                pruner.keep_only(branch, "orelse")
                return []
        has_no_else = isinstance(branch, ast.If) and not branch.orelse
        if is_optional and has_no_else and target and same_code(target, subject):
            pruner.remove(statement_of(cast))
            return []
        return [Replace(cast.func, widened)]

    def _widen(self, dtype: ast.expr) -> list[Operation]:
        held = self._program.values.objects(dtype)
        names = {origin.name if isinstance(origin, External) else "" for origin in held}
        if not names <= {*_WIDER, *_WIDER.values()}:
            raise _unknown_type(dtype)
        code, imports = spell_import(self._program, _WIDER[min(names & _WIDER.keys())], dtype)
        return [Replace(dtype, code), *imports]


def _unknown_type(dtype: ast.expr) -> CannotFix:
    return CannotFix(f"the type at {place(dtype)} may be float16, which would meet float32 weights")


def _batches(program: Program, node: ast.AST) -> Iterator[ast.expr]:
    """The values that a generator, a loader or a data set yields."""
    if isinstance(node, Function):
        yields = (inner for inner in executed(node) if isinstance(inner, ast.Yield | ast.YieldFrom))
        yield from (inner.value for inner in yields if inner.value)
    elif isinstance(node, ast.Call):
        classes = program.classes
        lineages = map(classes.lineage, classes.made_by(node))
        sources: list[object] = [
            m for ln in lineages for n in _BATCH_METHODS for m in classes.declared(ln, n)
        ]
        if collate := argument(node, None, "collate_fn"):
            sources += program.values.origins(collate)
        for function in (source for source in sources if isinstance(source, Function)):
            yield from returned_values(function)
            yield from _batches(program, function)


def _is_looked_up(program: Program, dtype: ast.expr) -> bool:
    """Whether it comes from `getattr(torch, name)` or the like, which may give float16."""
    if "device" in last_name(dtype):
        return False
    for node in ingredients(program, dtype, opaque=lambda n: receiver(n, "parse_args", "device") is not None):
        match node:
            case (
                ast.Call(func=ast.Name(id="getattr"), args=[owner, key, *_])
                | ast.Subscript(value=ast.Attribute(value=owner, attr="__dict__"), slice=key)
                | ast.Subscript(value=ast.Call(func=ast.Name(id="vars"), args=[owner]), slice=key)
            ) if External("torch") in program.values.objects(owner):
                keys = program.values.origins(key)
                if not all(isinstance(k, ast.Constant) and f"torch.{k.value!s}" not in _WIDER for k in keys):
                    return True
    return False


@remembered
def _functions_with_casts(program: Program, file: SourceFile) -> list[ast.FunctionDef]:
    return [function for function in file.nodes(ast.FunctionDef) if _casts_in(program, function)]


def _casts_in(program: Program, scope: ast.AST) -> list[ast.Call]:
    return [call for call in calls_in(scope) if _is_cast(program, call) and not _is_harmless(call)]


def _is_cast(program: Program, call: ast.Call) -> bool:
    if receiver(call, "to", "type"):
        return bool(_float16_types(program, call))
    return receiver(call, "half") is not None


def _float16_types(program: Program, cast: ast.Call) -> list[ast.expr]:
    types = (given for given in arguments(cast) if "device" not in last_name(given))
    return [given for given in types if not program.values.objects(given).isdisjoint(map(External, _WIDER))]


def _subject(cast: ast.Call) -> ast.expr:
    return receiver(cast, *_CAST_METHODS) or cast


def _tests_over(node: ast.AST) -> list[ast.expr]:
    choices = [above.test for above in ancestors(node) if isinstance(above, ast.IfExp)]
    tests = [*choices, *(condition.test for condition in conditions_of(node))]
    return [test for test in tests if not is_main_guard(test)]


def _flags_over(node: ast.AST) -> set[str]:
    """`fp16` for a node under `if args.fp16:`. One flag has different owners in different functions."""
    variables = (variable for test in _tests_over(node) for variable in variables_in(test))
    return {last_name(variable) for variable in variables if not attribute_on(variable)}


def _is_on_weights(cast: ast.Call) -> bool:
    is_stored = isinstance(sole_target(parent(cast)), ast.Attribute)
    return is_stored and last_name(_subject(cast)) in ("data", "weight", "bias")


def _is_harmless(cast: ast.Call) -> bool:
    """Whether it follows another tensor's type, works on a copy of a model, or only shrinks a result."""
    follows = any("dtype" in map(last_name, variables_in(test)) for test in _tests_over(cast))
    result: ast.AST = cast
    while (method := call_of(attribute_on(result))) and last_name(method) in ("cpu", "detach"):
        result = method
    target = sole_target(parent(result))
    is_stored = isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Tuple | ast.Slice)
    is_exported = (
        last_name(attribute_on(result)) in ("numpy", "tolist") or last_name(call_taking(result)) == "save"
    )
    return follows or is_stored or is_exported or last_name(_subject(cast)) == "deepcopy"
