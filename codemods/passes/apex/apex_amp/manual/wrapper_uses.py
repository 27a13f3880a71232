"""Restates the methods and attributes of an `FP16_Optimizer` in the terms of amp and a plain optimizer."""

import ast
from collections.abc import Callable, Iterator

from codemods.findings import CannotFix, place
from codemods.fixes.names import free_variable, quoted
from codemods.operations import Insert, RenameKeyword, Replace, Surround, Wrap
from codemods.passes.apex.apex_amp.draft import Draft
from codemods.passes.apex.apex_amp.manual.companions import companion_steps
from codemods.passes.apex.apex_amp.manual.recipes import WRAPPER, WRAPPER_METHODS, Recipe
from codemods.queries import (
    Imported,
    argument,
    attribute_on,
    call_of,
    call_taking,
    calls_in,
    code_of,
    contains,
    enclosing_statements,
    flow_from,
    has_unpacking,
    in_path_order,
    is_load,
    is_pure,
    last_name,
    method_calls_named,
    nodes_in,
    operand,
    parent,
    position,
    receiver_of,
    same_code,
    scope_of,
    spliced,
    statement_of,
    statements_before,
)
from codemods.training.catalogue import names
from codemods.training.logged_values import require_only_logged

_CLIP = "torch.nn.utils.clip_grad_norm_"
_SCALES = names("loss_scale cur_scale _loss_scale")
_INTERNALS = _SCALES | names(
    "overflow loss_scaler dynamic_loss_scale inspect_master_grad_data fp16_groups fp16_groups_flat"
    " fp32_groups_flat fp32_groups fp32_from_fp16_groups fp32_from_fp32_groups all_fp16_params"
    " all_fp32_from_fp16_params all_fp32_from_fp32_params cur_iter last_overflow_iter scale_factor"
    " scale_window first_closure_call_this_step _master_params_to_model_params _model_grads_to_master_grads"
)
_INNER_STATE, _FLAT_WEIGHTS = "optimizer_state_dict", "fp32_groups_flat"
_STATE_KEYS = (_FLAT_WEIGHTS, "fp32_from_fp16", "loss_scaler", "cur_scale", "first_closure_call_this_step")


class WrapperUses:
    """The uses of a recipe's `FP16_Optimizer`s."""

    def __init__(self, draft: Draft, recipe: Recipe, amp_at: Callable[[ast.AST], str]) -> None:
        """`amp_at` gives a name for `apex.amp` at a node."""
        self._draft = draft
        self._program = program = draft.program
        self._recipe = recipe
        self._amp_at = amp_at
        wrappers = recipe.calls(WRAPPER)
        self._uses = sorted(
            {use for call in wrappers for use in flow_from(program, call).found}, key=position
        )
        self._is_flat = any(".optimizers." in program.callee_name(call) for call in wrappers)
        self.backwards = method_calls_on(self._uses, "backward")
        self.companions = [s for call in self.backwards for s in companion_steps(program, call, self._uses)]
        self.doubts = [f"The step at {place(step)} now gets unscaled gradients." for step in self.companions]
        """Notes on the edits that involve a judgement."""

    def restate(self) -> None:
        """Raises CannotFix for a use that has no equivalent, or that may be out of sight."""
        self._check_all_are_seen()
        for use in self._uses:
            if attribute := attribute_on(use):
                self._restate(attribute)
            elif (call := call_taking(use)) and last_name(call) in ("hasattr", "getattr"):
                if getattr(argument(call, 1, "name"), "value", None) in {
                    *WRAPPER_METHODS,
                    *_INTERNALS,
                    "optimizer",
                }:
                    raise CannotFix(f"{place(call)} asks for what only an `{WRAPPER}` has; remove it first")

    def _check_all_are_seen(self) -> None:
        program = self._program
        files = Imported(program, self._recipe.files).with_attribute(*WRAPPER_METHODS)
        for call in (call for name in sorted(WRAPPER_METHODS) for call in method_calls_named(files, name)):
            subject = receiver_of(call)
            is_suspect = last_name(call) != "backward" or "opt" in last_name(subject).lower()
            if is_suspect and subject not in self._uses and not program.calls.links(call):
                raise CannotFix(
                    f"the optimizer at {place(call)} cannot be traced to its `{WRAPPER}`; "
                    "hand it over as a plain argument or attribute"
                )
        if not self.backwards:
            raise CannotFix("no `backward(loss)` of this optimizer can be found; add one and run this again")

    def _restate(self, attribute: ast.Attribute) -> None:
        name, call = attribute.attr, call_of(attribute)
        if name in WRAPPER_METHODS and (call is None or has_unpacking(call)):
            raise CannotFix(f"`{code_of(attribute)}` at {place(attribute)} is not simply called")
        if call and name == "backward":
            self._backward(call, attribute.value)
        elif call and name == "clip_master_grads":
            self._clip(call, attribute.value)
        elif call and name == "update_master_grads":
            self._draft.pruner.remove(_own_statement(call))
        elif call and name == "zero_grad":
            options = (keyword for keyword in call.keywords if keyword.arg == "set_grads_to_None")
            self._draft.add(*(RenameKeyword(keyword, "set_to_none") for keyword in options))
        elif call and name == "state_dict":
            self._check_layout_is_not_used(call)
        elif call and name == "load_state_dict":
            self._load(call)
        elif name == "optimizer" and is_load(attribute):
            self._unwrap(attribute)
        elif read := _scale_read_by(attribute):
            require_only_logged(self._program, read, "the loss scale")
            self._draft.add(Replace(read, self._scale_at(read)))
        elif name == "overflow" and is_load(attribute):
            self._overflow(attribute)
        elif name in _INTERNALS or name == "optimizer":
            raise CannotFix(f"`{code_of(attribute)}` at {place(attribute)} has no native equivalent")

    def _scale_at(self, node: ast.AST) -> str:
        return f"{self._amp_at(node)}._amp_state.loss_scalers[0].loss_scale()"

    def _overflow(self, read: ast.Attribute) -> None:
        """GradScaler shows an overflow only by lowering its scale after the step."""
        earlier = [s for outer in enclosing_statements(read) for s in reversed(statements_before(outer))]
        steps = method_calls_on(self._uses, "step")
        if len(steps) != 1 or (step := statement_of(steps[0])) not in earlier:
            raise CannotFix(f"GradScaler has no `overflow` before the step; move {place(read)} after that")
        name = free_variable(["scale_before_step"], scope_of(read))
        fell = f"{self._scale_at(read)} < {name}"
        is_operand = isinstance(parent(read), ast.BinOp | ast.Compare | ast.Attribute)
        self._draft.add(
            Insert(step, "before", f"{name} = {self._scale_at(step)}"),
            Replace(read, f"({fell})" if is_operand else fell),
        )

    def _backward(self, call: ast.Call, optimizer: ast.expr) -> None:
        statement, loss = _own_statement(call), argument(call, 0, "loss")
        if loss is None:
            raise CannotFix(f"`backward` at {place(call)} is given no loss")
        retains = argument(call, 2, "retain_graph")
        scaled = free_variable(["scaled_loss"], scope_of(call))
        header = (
            f"with {self._amp_at(call)}.scale_loss({self._moved(loss)}, {code_of(optimizer)}) as {scaled}:"
        )
        options = f"retain_graph={code_of(retains)}" if retains else ""
        self._draft.add(Wrap(statement, statement, header), Replace(call, f"{scaled}.backward({options})"))

    def _moved(self, node: ast.expr) -> str:
        """The node's code, which takes along the casts in it that are already undone."""
        inside = [op for op in self._draft.operations if isinstance(op, Replace) and contains(node, op.node)]
        for operation in inside:
            self._draft.operations.remove(operation)
        return spliced(node, {op.node: op.code for op in inside}) if inside else code_of(node)

    def _clip(self, call: ast.Call, optimizer: ast.expr) -> None:
        # With the spelling of a clip nearby, the two branches of `if fp16` can merge.
        nearby = (c.func for c in calls_in(scope_of(call)) if self._program.callee_name(c) == _CLIP)
        clip = next(map(code_of, nearby), None) or self._draft.imported(_CLIP, call)
        given = [f"{self._amp_at(call)}.master_params({code_of(optimizer)})", *map(code_of, call.args)]
        given += (f"{keyword.arg}={code_of(keyword.value)}" for keyword in call.keywords)
        self._draft.add(Replace(call, f"{clip}({', '.join(given)})"))
        if not isinstance(parent(call), ast.Expr):
            self._draft.notes.append(
                f"After an overflow, the norm at {place(call)} is now inf or NaN, not -1."
            )
            try:
                require_only_logged(self._program, call, "the norm")
            except CannotFix:
                self.doubts.append(self._draft.notes[-1])

    def _unwrap(self, attribute: ast.Attribute) -> None:
        program, optimizer, above = self._program, attribute.value, parent(attribute)
        classes = program.classes.of_value(optimizer)
        if any(
            program.classes.stores(c, "optimizer") for cls in classes for c in program.classes.lineage(cls)
        ):
            raise CannotFix(f"`{code_of(attribute)}` at {place(attribute)} may belong to another wrapper")
        if isinstance(above, ast.IfExp) and is_pure(above.test):
            if same_code(above.body, optimizer) or same_code(above.orelse, optimizer):
                self._draft.add(Replace(above, code_of(optimizer)))
                return
        self._draft.add(Replace(attribute, code_of(optimizer)))
        if call := call_of(attribute_on(attribute)):
            if last_name(call) == "step":
                raise CannotFix(f"the step at {place(call)} bypasses the `{WRAPPER}`; step that instead")

    def _load(self, call: ast.Call) -> None:
        draft, statement = self._draft, _own_statement(call)
        state = argument(call, 0, "state_dict")
        if state is None:
            raise CannotFix(f"the state loaded at {place(call)} is out of sight")
        self._check_layout_is_not_used(call)
        name = operand(state)
        if not is_pure(state):
            name = free_variable(["optimizer_state"], scope_of(call))
            draft.add(Insert(statement, "before", f"{name} = {code_of(state)}"))
        if self._is_flat:
            draft.add(Wrap(statement, statement, f"if {quoted(_FLAT_WEIGHTS, call)} not in {name}:"))
            draft.add(*([] if is_pure(state) else [Replace(state, name)]))
            self.doubts.append(
                f"Optimizer state that `{WRAPPER}` saved is skipped at {place(call)}: it has one flat tensor "
                "per group. The model's weights still load."
            )
            return
        suffix = f".get({quoted(_INNER_STATE, call)}, {name})"
        draft.add(Surround(state, suffix=suffix) if name == code_of(state) else Replace(state, name + suffix))
        draft.notes.append(
            f"Optimizer state that `{WRAPPER}` saved still loads, less its loss scale. Its file holds an "
            "object of apex's, so save it once without `loss_scaler` while apex is installed."
        )

    def _check_layout_is_not_used(self, call: ast.Call) -> None:
        results = flow_from(self._program, call).found
        items = [parent(use) for use in results if isinstance(parent(use), ast.Subscript)]
        items += _keys_of_apex(self._recipe)
        for item in items:
            raise CannotFix(f"{place(item)} relies on the layout of an `{WRAPPER}`'s state; remove it first")


def method_calls_on(uses: list[ast.expr], name: str) -> list[ast.Call]:
    return [call for use in uses if (call := call_of(attribute_on(use))) and last_name(call) == name]


def _keys_of_apex(recipe: Recipe) -> Iterator[ast.Subscript]:
    """The lookups of a key that only apex's state has. A checkpoint often has its own `_INNER_STATE`."""
    for item in nodes_in(in_path_order(recipe.files), ast.Subscript):
        key = getattr(item.slice, "value", None)
        if key in _STATE_KEYS or (key == _INNER_STATE and isinstance(item.value, ast.Subscript)):
            yield item


def _scale_read_by(attribute: ast.Attribute) -> ast.expr | None:
    """The whole of `optimizer.loss_scale`, `optimizer.loss_scaler.cur_scale` or the like."""
    last = attribute_on(attribute) if attribute.attr == "loss_scaler" else attribute
    return (call_of(last) or last) if last and last.attr in _SCALES and is_load(last) else None


def _own_statement(call: ast.Call) -> ast.stmt:
    if not isinstance(parent(call), ast.Expr):
        raise CannotFix(f"`{code_of(call.func)}` at {place(call)} is part of a larger expression")
    return statement_of(call)
