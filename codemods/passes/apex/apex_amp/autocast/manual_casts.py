"""Undoes casts to float16 that were written by hand. Under autocast, weights and inputs stay float32."""

import ast
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, partial

from codemods.findings import CannotFix, place
from codemods.fixes.pruning import Pruner
from codemods.operations import Operation
from codemods.passes.apex.apex_amp.autocast.float16_casts import (
    CAST_METHODS,
    MODEL_NAME,
    cast_subject,
    flags_over,
    float16_casts_in,
    functions_with_float16_casts,
    is_cast_of_a_model,
    is_cast_of_weights,
    is_float16_cast,
    is_harmless_cast,
    is_looked_up_dtype,
    undo_cast,
    unknown_dtype_refusal,
)
from codemods.passes.apex.apex_amp.autocast.regions import Region, are_looked_up, statements_of
from codemods.passes.apex.apex_amp.groups import INITIALIZE, SCALE_LOSS, Group
from codemods.passes.apex.layers import every_route_passes, is_in_layer, methods_run_for
from codemods.queries import (
    Function,
    Origin,
    Program,
    SourceFile,
    argument,
    arguments,
    backward_slice,
    calls_in,
    class_of_method,
    enclosing_loops,
    executed,
    file_of,
    is_dead,
    is_within,
    known_at,
    last_name,
    method_calls_named,
    position,
    receiver,
    returned_values,
    scope_of,
)
from codemods.training.models.usage import may_be_layer, prefixes_of
from codemods.training.roles import objects_of, uses_of_origins
from codemods.training.tensors.operations import calls_an_instance

_BATCH_METHODS = ("__iter__", "__next__", "__getitem__")


class HalvedModel(CannotFix):
    """The model is made float16 by hand before it is trained."""


class ManualCasts:
    """The hand-written casts to float16 in and around a group's training code."""

    def __init__(self, program: Program, group: Group, regions: Collection[Region]) -> None:
        self._program = program
        self._group = group
        self._regions = regions
        self._models = group.models(program)
        self._amp_scopes = {scope_of(use.node) for use in group.uses if use.name in (INITIALIZE, SCALE_LOSS)}
        self._flags = {name for use in group.uses for name in flags_over(use.node)}
        self._flags |= {last_name(argument(call, 2, "enabled")) for call in group.calls(INITIALIZE)} - {""}
        self._levels = {last_name(argument(call, 3, "opt_level")) for call in group.calls(INITIALIZE)} - {""}
        self.notes: list[str] = []

    def convert(self, pruner: Pruner) -> list[Operation]:
        """The edits that undo the casts. Raises CannotFix for one that would meet float32 weights."""
        files = set(map(file_of, self._amp_scopes))
        neighbours = {f for file in files for f in functions_with_float16_casts(self._program, file)}
        callees = {f for scope in self._amp_scopes for f in self._program.calls.functions_run_by(scope)}
        self._check_no_type_is_looked_up()
        loaders = {scope_of(cast) for cast in self._casts_of_inputs if is_float16_cast(self._program, cast)}
        operations: list[Operation] = []
        near = {*self._amp_scopes, *neighbours, *callees, *loaders}
        for scope in sorted(near, key=position):
            casts = [
                cast
                for cast in float16_casts_in(self._program, scope)
                if not self._runs_only_without_amp(cast) and not is_dead(self._program, cast)
            ]
            # An evaluation that halves both its model and its inputs keeps to itself.
            if scope in self._amp_scopes or not any(map(self._is_on_a_model, casts)):
                operations += [operation for cast in casts for operation in self._convert(cast, pruner)]
        for cast in self._casts_of_inputs_elsewhere(files, near):
            operations += undo_cast(self._program, cast, pruner, is_optional=bool(flags_over(cast)))
        return operations

    def _casts_of_inputs_elsewhere(
        self, own: Collection[SourceFile], near: Collection[ast.AST]
    ) -> Iterator[ast.Call]:
        """The casts of what the trained model is given in other files, such as an evaluator's."""
        program = self._program
        given_the_model = {file_of(use).path for use in uses_of_origins(program, self._models)}
        paths = program.snapshot.mentioning(".half(")
        near_paths = (path for path in paths if path in given_the_model or not program.index.is_remote(path))
        for file in filter(None, map(program.snapshot.file, near_paths)):
            scopes = (
                functions_with_float16_casts(program, file) if program.index.may_run_with(own, file) else ()
            )
            for scope in (scope for scope in scopes if scope not in near):
                casts = float16_casts_in(program, scope)
                if any(map(self._is_on_a_model, casts)) or self._has_half_model(casts[0]):
                    continue
                given = [n for c in calls_in(scope) if self._is_trained(c.func) for n in arguments(c)]
                fed = backward_slice(program, *given, opaque=partial(calls_an_instance, program))
                yield from (cast for cast in casts if cast in fed and not self._runs_only_without_amp(cast))

    def _is_trained(self, node: ast.expr) -> bool:
        if are_looked_up(self._models):
            return may_be_layer(self._program, node)
        return not objects_of(self._program.values, prefixes_of(node)).isdisjoint(self._models)

    def _check_no_type_is_looked_up(self) -> None:
        for cast in self._casts_of_inputs:
            for dtype in arguments(cast):
                if is_looked_up_dtype(self._program, dtype) and not self._runs_only_without_amp(cast):
                    raise unknown_dtype_refusal(dtype)

    @cached_property
    def _casts_of_inputs(self) -> list[ast.Call]:
        """The casts that the trained model's inputs pass through, from the loaders on."""
        calls = self._calls_on_trained_model({scope_of(region.first) for region in self._regions})
        forwards = (call for call in calls if last_name(call) not in ("to", "load_state_dict", "train"))
        roots: list[ast.AST] = [given for call in forwards for given in arguments(call)]
        found: dict[ast.AST, None] = {}
        while roots:
            fed = backward_slice(self._program, *roots, opaque=self._has_own_type)
            new = [node for node in fed if node not in found]
            found |= dict.fromkeys(new)
            roots = [batch for node in new for batch in _batches(self._program, node) if batch not in found]
        casts = (node for node in found if isinstance(node, ast.Call) and receiver(node, *CAST_METHODS))
        return [cast for cast in casts if not self._is_on_a_model(cast) and not is_harmless_cast(cast)]

    def _calls_on_trained_model(self, scopes: Iterable[ast.AST]) -> list[ast.Call]:
        """The calls of the model or its methods, in these scopes and in those that use amp."""
        calls = (
            call for scope in sorted({*self._amp_scopes, *scopes}, key=position) for call in calls_in(scope)
        )
        return [call for call in calls if self._may_be_trained(call.func)]

    def _has_own_type(self, node: ast.AST) -> bool:
        return receiver(node, "float", "long") is not None or calls_an_instance(self._program, node)

    def _runs_only_without_amp(self, cast: ast.Call) -> bool:
        """Whether it runs only under a setting that rules amp out, such as an older way of using float16."""
        return every_route_passes(self._program, cast, self._rules_amp_out)

    def _rules_amp_out(self, node: ast.AST) -> bool:
        """Whether a condition over the node contradicts one over each `initialize`."""
        terms = (term for term in known_at(node) if isinstance(term.test, ast.Attribute | ast.Compare))
        opposites = {(ast.dump(term.test), not term.holds) for term in terms}
        calls = self._group.calls(INITIALIZE)
        return bool(calls) and all(
            any((ast.dump(term.test), term.holds) in opposites for term in known_at(call)) for call in calls
        )

    def _is_on_a_model(self, cast: ast.Call) -> bool:
        return is_cast_of_a_model(self._program, cast, self._models)

    def _convert(self, cast: ast.Call, pruner: Pruner) -> list[Operation]:
        flags = flags_over(cast)
        shares_flag = bool(flags & self._flags)
        is_input = not self._is_on_a_model(cast) and not is_cast_of_weights(cast)
        if not shares_flag and self._is_unrelated(cast, is_input):
            return []
        is_ours = file_of(cast) in map(file_of, self._amp_scopes)
        if is_input and is_ours and (shares_flag or not flags) and not self._has_half_model(cast):
            return undo_cast(self._program, cast, pruner, is_optional=bool(flags))
        if is_input and flags and not shares_flag and self._runs_only_in_regions(cast):
            self.notes.append(f"The optional cast to float16 at {place(cast)} now works only under autocast.")
            return []
        if is_input and self._has_half_model(cast) and self._is_uncalled(scope_of(cast)):
            self.notes.append(f"The cast at {place(cast)} now suits only a model that is float16 by hand.")
            return []
        is_for_amp = (shares_flag or _is_in_a_layer(self._program, cast)) and not self._has_half_model(cast)
        if is_input and (is_for_amp or flags & self._levels):
            return undo_cast(self._program, cast, pruner, is_optional=False)
        refusal = HalvedModel if not is_input and self._precedes_training(cast) else CannotFix
        raise refusal(f"the cast to float16 at {place(cast)} would meet float32 weights; remove it first")

    def _precedes_training(self, cast: ast.Call) -> bool:
        later = [call for call in calls_in(scope_of(cast)) if position(call) > position(cast)]
        blocks, reaches = self._group.calls(SCALE_LOSS), self._program.calls.reaches
        return not enclosing_loops(cast) and any(
            call is block or reaches(call, block) for call in later for block in blocks
        )

    def _is_uncalled(self, scope: ast.AST) -> bool:
        """Whether the scope is a function that the project surely does not call."""
        if not isinstance(scope, Function):
            return False
        callers = self._program.calls.callers(scope)
        return not callers.found and not callers.gaps

    def _is_unrelated(self, cast: ast.Call, is_input: bool) -> bool:
        """Whether it casts neither the trained model nor its input, but an export or a cache, say."""
        if is_in_layer(self._program, cast) or is_cast_of_weights(cast):
            return False
        if not is_input:
            return not self._may_be_trained(cast_subject(cast))
        if cast in self._casts_of_inputs:
            return False
        given = [node for call in self._calls_on_trained_model([scope_of(cast)]) for node in arguments(call)]
        return cast not in backward_slice(
            self._program, *given, opaque=partial(calls_an_instance, self._program)
        )

    def _may_be_trained(self, node: ast.expr) -> bool:
        held = objects_of(self._program.values, prefixes_of(node))
        is_unknown = not self._group.initializers or any(isinstance(origin, ast.arg) for origin in held)
        is_named_so = any(MODEL_NAME.search(last_name(whole)) for whole in prefixes_of(node))
        return bool(held & self._models) or (is_unknown and is_named_so)

    def _has_half_model(self, cast: ast.Call) -> bool:
        """Whether the cast's function may also serve a model that is float16 by hand."""
        if scope_of(cast) in self._amp_scopes:
            return False
        calls = method_calls_named(self._program.snapshot.files_mentioning(".half("), "half")
        halved = map(file_of, filter(self._is_on_a_model, calls))
        return any(self._program.index.may_run_with([file_of(cast)], file) for file in halved)

    def _runs_only_in_regions(self, cast: ast.Call) -> bool:
        calls = (call for scope in self._amp_scopes for call in calls_in(scope))
        running = (call for call in calls if self._program.calls.reaches(call, cast))
        return all(is_within(call, statements_of(self._regions)) for call in running)


def _batches(program: Program, node: ast.AST) -> Iterator[ast.expr]:
    """The values that a generator, a loader or a data set yields."""
    if isinstance(node, Function):
        yields = (inner for inner in executed(node) if isinstance(inner, ast.Yield | ast.YieldFrom))
        yield from (inner.value for inner in yields if inner.value)
    elif isinstance(node, ast.Call):
        sources: list[Origin] = [*methods_run_for(program, program.classes.made_by(node), *_BATCH_METHODS)]
        if collate := argument(node, None, "collate_fn"):
            sources += program.values.origins(collate)
        for function in (source for source in sources if isinstance(source, Function)):
            yield from returned_values(function)
            yield from _batches(program, function)


def _is_in_a_layer(program: Program, node: ast.AST) -> bool:
    owner = class_of_method(scope_of(node))
    return owner is not None and "torch.nn.Module" in program.classes.external_bases(owner)
