"""Puts a model that was made float16 by hand back in float32, together with all that was cast to suit it."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator

from codemods.findings import CannotFix, place
from codemods.operations import Replace
from codemods.passes.apex.apex_amp.autocast.float16_casts import (
    cast_subject,
    flags_over,
    float16_types_given,
    is_cast_of_a_model,
    is_float16_cast,
    is_harmless_cast,
    undo_cast,
    widen,
)
from codemods.passes.apex.apex_amp.draft import Draft
from codemods.passes.apex.layers import is_in_layer
from codemods.queries import (
    Imported,
    Program,
    SourceFile,
    call_taking,
    calls_leading_to,
    code_of,
    dotted,
    file_of,
    in_path_order,
    is_pure,
    last_name,
    operand,
    operand_as_written,
    parent,
    receiver,
    same_code,
    scope_of,
    sole_target,
    statement_of,
)
from codemods.training.models.usage import is_layer, prefixes_of
from codemods.training.roles import objects_of

_SWITCH = re.compile("(?i)fp_?16|half|float_?16")
_WORDS = ("half", "float16", "HalfTensor")


class Halving:
    """The casts to float16 that serve some models: in the given files, and in those that they import."""

    def __init__(
        self,
        program: Program,
        files: Collection[SourceFile],
        models: Iterable[ast.expr],
        sites: list[ast.AST],
    ) -> None:
        """`sites` are where the files use mixed precision. A flag over all of them is its switch."""
        self._program = program
        self._own = set(files)
        self._models = objects_of(program.values, (whole for model in models for whole in prefixes_of(model)))
        self._flags = set.intersection(*map(flags_over, sites))
        self._scopes = {scope_of(call) for site in sites for call in calls_leading_to(program, site)}
        self._candidates = set(program.snapshot.files_mentioning(*_WORDS))
        imported = Imported(program, self._own)
        self._running = running = in_path_order(file for file in self._candidates if file in imported)
        self.casts = [cast for file in running for cast in self._casts_to_undo(file)]
        self.left = [cast for file in running for cast in self._casts_in(file) if cast not in self.casts]
        self.doubts: list[str] = []
        """Notes on the edits that involve a judgement."""

    @property
    def halves_a_model(self) -> bool:
        return any(map(self._is_on_a_model, self.casts))

    @property
    def models_left(self) -> list[ast.Call]:
        return list(filter(self._is_on_a_model, self.left))

    def undo(self, draft: Draft) -> None:
        """Raises CannotFix if another script would be left with a mix of float16 and float32."""
        for cast in self.casts:
            is_evident = file_of(cast) in self._own and not self._is_on_a_model(cast)
            if not (is_evident or self._is_switched(cast) or self._is_on_ours(cast)):
                self.doubts.append(f"The cast at {place(cast)} now gives float32, as the weights are.")
        for cast in (*self.casts, *self._casts_of_other_users()):
            self._undo(draft, cast)
        for file in in_path_order(self._own & self._candidates):
            for dtype in filter(self._serves_only_ours, float16_types_given(self._program, file)):
                draft.add(*widen(self._program, dtype))

    def _casts_in(self, file: SourceFile) -> list[ast.Call]:
        casts = (call for call in file.nodes(ast.Call) if is_float16_cast(self._program, call))
        return [cast for cast in casts if not is_harmless_cast(cast)]

    def _casts_to_undo(self, file: SourceFile) -> Iterator[ast.Call]:
        is_library = file not in self._own and self._program.index.is_in_large_package(file.path)
        for cast in self._casts_in(file):
            follows = self._is_switched(cast) or is_in_layer(self._program, cast)
            is_input = self._serves_only_ours(cast) and not _is_collected(cast)
            follows |= scope_of(cast) in self._scopes and self._is_on_a_model(cast)
            if self._is_on_ours(cast) or is_input or (follows and not is_library):
                yield cast

    def _casts_of_other_users(self) -> Iterator[ast.Call]:
        """The casts of other scripts that import the edited code, and so have to follow it."""
        edited = set(map(file_of, self.casts))
        for file in in_path_order(self._candidates.difference(self._running)):
            for cast in self._casts_in(file) if Imported(self._program, [file]).has_any(edited) else ():
                if not self._is_switched(cast):
                    raise CannotFix(
                        f"the cast to float16 at {place(cast)} goes with code that has to become float32; "
                        "remove it first"
                    )
                self.doubts.append(f"{place(cast)} shares the edited code, so it now runs in float32 too.")
                yield cast

    def _serves_only_ours(self, node: ast.AST) -> bool:
        """Whether no other float16 model, such as one for an export, may be what the node is for."""
        file, scope = file_of(node), scope_of(node)
        if file not in self._own:
            return False
        casts = (call for call in file.nodes(ast.Call) if is_float16_cast(self._program, call))
        others = {scope_of(cast) for cast in casts if self._halves_another_model(cast)}
        return not others or (scope in self._scopes and scope not in others)

    def _halves_another_model(self, cast: ast.Call) -> bool:
        """Whether it casts a copy, or a model that has no part in training."""
        is_apart = scope_of(cast) not in self._scopes and not self._is_switched(cast)
        is_copy = last_name(cast_subject(cast)) == "deepcopy"
        return is_copy or (is_apart and self._is_on_a_model(cast) and not self._is_on_ours(cast))

    def _is_switched(self, cast: ast.Call) -> bool:
        return any(flag in self._flags or _SWITCH.search(flag) for flag in flags_over(cast))

    def _is_on_ours(self, cast: ast.Call) -> bool:
        return bool(objects_of(self._program.values, prefixes_of(cast_subject(cast))) & self._models)

    def _is_on_a_model(self, cast: ast.Call) -> bool:
        return is_cast_of_a_model(self._program, cast, self._models)

    def _undo(self, draft: Draft, cast: ast.Call) -> None:
        program, subject = self._program, cast_subject(cast)
        made = program.values.objects(subject)
        # A model that is unpickled whole may come in float16.
        is_loaded = "torch.load" in map(program.callee_name, made)
        is_model = isinstance(parent(cast), ast.Expr) or made & self._models
        if receiver(cast, "half") and not is_loaded and (is_model or any(is_layer(program, o) for o in made)):
            drop_call(draft, cast, subject)
        else:
            is_optional = self._is_switched(cast) and not is_loaded
            draft.add(*undo_cast(program, cast, draft.pruner, is_optional=is_optional))


def drop_call(draft: Draft, call: ast.Call, model: ast.expr) -> None:
    """Puts the model in place of a call that returns it. A statement that then does nothing goes."""
    above = parent(call)
    target = sole_target(above)
    if (isinstance(above, ast.Expr) and dotted(model)) or (target and same_code(target, model)):
        draft.pruner.remove(statement_of(call))
    elif isinstance(above, ast.IfExp) and is_pure(above.test) and same_code(above.orelse, model):
        draft.add(Replace(above, code_of(model)))
    else:
        draft.add(Replace(call, standalone_code(model)))


def standalone_code(node: ast.expr) -> str:
    """The node's code as an operand. It keeps its line breaks if they need no brackets around it."""
    code = operand_as_written(node)
    try:
        ast.parse(code, mode="eval")
    except SyntaxError:
        return operand(node)
    return code


def _is_collected(cast: ast.Call) -> bool:
    """Whether the result goes into a list or a table, where float16 saves memory."""
    return last_name(call_taking(cast)) == "append"
