"""The rate is logged from a scheduler's `get_lr()`, which is meant for the scheduler's own `step()`.

Symptom
    "UserWarning: To get the last learning rate computed by the scheduler, please use `get_last_lr()`", and
    often a logged rate that the optimizer never had.

Cause
    Most schedulers work out a rate from the optimizer's current one, so a call outside `step()` applies the
    decay a second time: where StepLR has just cut 0.1 to 0.01, it says 0.001. `get_last_lr()` returns what
    was set, and came in torch 1.4.

Example
    ```diff
     from torch.optim.lr_scheduler import StepLR

     scheduler = StepLR(optimizer, step_size=30)
     for epoch in range(90):
         train(model, optimizer)
         scheduler.step()
    -    print(f"rate {scheduler.get_lr()[0]}")
    +    print(f"rate {scheduler.get_last_lr()[0]}")
    ```

Withheld
    If the result may go anywhere but to a log, since training could change. If the receiver may be anything
    but a library's scheduler, if a subclass or a patch changes how it steps, or if `last_epoch` is set by
    hand. The fix is graded `review` if the target or the code suggests a torch below 1.4, and for
    ReduceLROnPlateau, SequentialLR and ChainedScheduler, whose `get_lr()` raises. On ReduceLROnPlateau it is
    withheld if the target allows a torch below 2.2. Nothing is reported for a project's own `get_lr`, a call
    inside a scheduler, a fallback for an old torch, or a target that stays below 1.4.

Reference
    https://pytorch.org/docs/stable/generated/torch.optim.lr_scheduler.LRScheduler.html
"""

import ast
import re
from collections.abc import Iterator
from functools import partial

from codemods.api import CannotFix, Finding, Fix, Grade, Pass, Program, Replace, keywords_named, method_calls
from codemods.findings import place
from codemods.queries import (
    EACH,
    Origin,
    ancestors,
    arguments,
    attributes_on,
    call_of,
    call_taking,
    class_of_self,
    code_of,
    dotted,
    file_of,
    flow_from,
    is_load,
    is_version_guarded,
    last_name,
    parent,
    reachable,
    receiver,
    scope_of,
    spliced,
)
from codemods.training import catalogue
from codemods.training.patching import method_patch_of
from codemods.training.roles import scheduler_kind

NAME = "scheduler-get-lr"

_WITHOUT_GET_LR = ("ReduceLROnPlateau", "_plateau_schedule", "GreedyLR", "SequentialLR", "ChainedScheduler")
_KEEP_LAST_RATE = ("step", "get_last_lr", "_update_lr", "_initial_step", "state_dict", "load_state_dict")

_LOGGING_CALLS = catalogue.names(
    "print pprint add_scalar add_scalars add_text log_dict log_metric log_metrics log_scalar report_scalar"
    " set_description set_description_str set_postfix set_postfix_str"
)
_LOGGER_METHODS = catalogue.names("debug info success warn warning error critical exception log write")
"""These count only on a receiver whose name, or whose maker's name, matches `_LOGGER`."""
_LOGGER = re.compile(
    r"(?<![a-z])(log(s|file|ging|uru)?|wandb|accelerator|fabric|console|stdout|stderr|tqdm|p?bar)(?![a-z])"
    r"|logger",
    re.IGNORECASE,
)
_CONVERSIONS = catalogue.names(
    "str repr type format float round min max sum len list tuple set dict sorted zip enumerate json.dumps"
    " math.log math.log10 numpy.log numpy.log10 numpy.mean numpy.array torch.tensor"
)
_CONVERTING_METHODS = ("format", "join", "item", "items", "values", "strip", "ljust", "rjust")


def _subjects(program: Program) -> list[ast.Call]:
    if not program.settings.torch.may_reach("1.4"):
        return []
    return [call for call in method_calls(program, "get_lr") if not arguments(call)]


def _inspect(program: Program, call: ast.Call) -> Iterator[Finding]:
    scheduler = receiver(call, "get_lr")
    if not scheduler or _is_inside_scheduler(program, scheduler):
        return
    origins = program.values.objects(scheduler)
    foreign = [origin for origin in origins if not _has_own_get_lr(program, origin)]
    if any(scheduler_kind(program, origin) for origin in foreign):
        message = "`get_lr()` is for the scheduler's own `step()`; here it may not give the rate in use."
    elif len(foreign) == len(origins) and "sched" in last_name(scheduler).lower():
        message = "If this is a torch scheduler, `get_lr()` may not give the rate in use."
    else:
        return
    if not _is_fallback(program, call):
        yield Finding.planned(NAME, call, message, partial(_fix, program, call, scheduler))


def _is_inside_scheduler(program: Program, scheduler: ast.expr) -> bool:
    around = (cls for cls in ancestors(scheduler) if isinstance(cls, ast.ClassDef))
    return bool(class_of_self(scheduler)) or any(
        program.classes.external_bases(cls) & catalogue.SCHEDULER_BASES for cls in around
    )


def _has_own_get_lr(program: Program, origin: Origin) -> bool:
    return bool(program.classes.declared(program.classes.instance_lineage(origin), "get_lr"))


def _is_fallback(program: Program, call: ast.Call) -> bool:
    """Whether the call is there for a torch, or a scheduler, without `get_last_lr`."""
    tries = (parent(above) for above in ancestors(call) if isinstance(above, ast.ExceptHandler))
    tried = (node for t in tries if isinstance(t, ast.Try) for line in t.body for node in ast.walk(line))
    if any(receiver(node, "get_last_lr") for node in tried):
        return True
    has_both = any(receiver(node, "get_last_lr") for node in ast.walk(scope_of(call)))
    return has_both and is_version_guarded(program, call, members="get_last_lr")


def _fix(program: Program, call: ast.Call, scheduler: ast.expr) -> Fix:
    origins = program.values.objects(scheduler)
    kinds = {scheduler_kind(program, origin) for origin in origins}
    if any(_has_own_get_lr(program, origin) for origin in origins):
        raise CannotFix(f"`{code_of(scheduler)}` may also be of a class with its own `get_lr`")
    if not kinds or not kinds <= catalogue.SCHEDULERS - set(catalogue.DECLARED.values()):
        raise CannotFix(f"`{code_of(scheduler)}` cannot be traced to a library's scheduler on every path")
    for method in ("get_lr", *_KEEP_LAST_RATE):
        if site := method_patch_of(program, origins, method):
            raise CannotFix(f"{place(site)} replaces `{method}`, so it may do something else")
    for made in program.values.nodes(scheduler):
        _require_last_rate_kept(program, made)
    _require_only_logged(program, call)

    edit = Replace(call.func, spliced(call.func, {}).removesuffix("get_lr") + "get_last_lr")
    target, notes = program.settings.torch, []
    if kinds & catalogue.PLATEAU_SCHEDULERS and target.below("2.2"):
        raise CannotFix(
            "before torch 2.2, ReduceLROnPlateau has neither method; read `optimizer.param_groups`"
        )
    if any(str(kind).endswith(_WITHOUT_GET_LR) for kind in kinds):
        notes.append(
            "This may be a scheduler whose `get_lr()` raises, so check that the line is meant to run."
        )
    if target.below("1.4"):
        notes.append("`get_last_lr()` needs torch 1.4, and the project allows an older one.")
    elif not target.lowest and any(file_of(k) is file_of(call) for k in keywords_named(program, "volatile")):
        notes.append("`get_last_lr()` needs torch 1.4, and `volatile=` suggests that this file is for 0.3.")
    elif not target.lowest and is_version_guarded(program, call, members="get_last_lr"):
        notes.append("`get_last_lr()` needs torch 1.4, and this line may depend on a test of the version.")
    return Fix("Use `get_last_lr()`", [edit], Grade.REVIEW if notes else Grade.CERTAIN, notes)


def _require_last_rate_kept(program: Program, made: ast.AST) -> None:
    """Raises CannotFix unless `get_last_lr()` follows the schedule of the scheduler that is made here."""
    classes = program.classes
    for cls in classes.of_instance(made):
        if classes.external_bases(cls) - catalogue.SCHEDULER_BASES:
            raise CannotFix(f"`{cls.name}` has a base class that cannot be seen")
        for method in _KEEP_LAST_RATE:
            if classes.lookup(cls, method):
                raise CannotFix(f"`{cls.name}` has its own `{method}`, so `get_last_lr()` may be out of date")
    stores = [store for cls in classes.instance_lineage(made) for store in classes.stores(cls, "last_epoch")]
    for member in (*stores, *attributes_on(program, made, "last_epoch")):
        if not is_load(member):
            raise CannotFix(f"{place(member)} sets `last_epoch`, which `get_last_lr()` does not follow")


def _require_only_logged(program: Program, call: ast.Call) -> None:
    """Raises CannotFix unless the result, and all that is computed from it, ends in logs."""
    logs: list[ast.AST] = []

    def derived(value: ast.AST) -> Iterator[ast.AST]:
        flow = flow_from(program, value)
        for gap in flow.gaps:
            if gap.cause.name != "ESCAPE":
                raise CannotFix(f"not all uses of the rate can be seen: {gap}")
        for target in (target for binder in flow.bindings for target in _updates_of(binder)):
            if value is call:  # `get_last_lr()` returns the scheduler's own list
                raise CannotFix(f"{place(target)} changes the list of rates in place")
            yield target
        for scope in dict.fromkeys(map(scope_of, (value, *flow.bindings, *flow.ends))):
            yield from _updates_of_holders(program, value, scope)
        for end in flow.ends:
            if _is_logged(program, end):
                logs.append(end)
            elif onward := _carriers_of(program, end):
                yield from onward
            else:
                raise CannotFix(f"{place(end)} may use the rate for more than logging")

    start: list[ast.AST] = [call]
    list(reachable(start, derived))
    if not logs:
        raise CannotFix("the result is not seen to be logged")


def _updates_of(binder: ast.AST) -> list[ast.expr]:
    """The targets of `x += ...` for the binder's variable. `flow_from` does not count them as reads."""
    name = binder.arg if isinstance(binder, ast.arg) else dotted(binder)
    updates = (node for node in ast.walk(scope_of(binder)) if isinstance(node, ast.AugAssign))
    return [update.target for update in updates if name and dotted(update.target) == name]


def _updates_of_holders(program: Program, value: ast.AST, scope: ast.AST) -> Iterator[ast.expr]:
    """As `_updates_of`, but for the scope's containers that hold the value."""
    values = program.values
    for update in ast.walk(scope):
        if isinstance(update, ast.AugAssign) and (name := dotted(update.target)):
            holders = (made for made in values.origins_at(name, update) if isinstance(made, ast.AST))
            items = (values.objects(made, path) for made in holders for path in ((EACH,), (EACH, EACH)))
            if any(held & values.objects(value) for held in items):
                yield update.target


def _is_logged(program: Program, node: ast.AST) -> bool:
    """Whether the node is handed to a library's logging call, or is the caption of a progress bar."""
    if isinstance(node, ast.Attribute) and not is_load(node):
        return node.attr in ("desc", "postfix") and _is_logger(program, node.value)
    call = call_taking(node)
    if not call or not isinstance(parent(call), ast.Expr):
        return False
    if any(not link.parameter_for(node) for link in program.calls.links(call)):
        return False
    owner = receiver(call, *_LOGGER_METHODS)
    return last_name(call) in _LOGGING_CALLS or bool(owner and _is_logger(program, owner))


def _is_logger(program: Program, node: ast.expr) -> bool:
    if cls := class_of_self(node):
        return any(base.endswith(".LightningModule") for base in program.classes.external_bases(cls))
    makers = (program.callee_name(made) for made in program.values.nodes(node) if isinstance(made, ast.Call))
    return any(_LOGGER.search(name) for name in (last_name(node), *makers))


def _carriers_of(program: Program, node: ast.AST) -> list[ast.AST]:
    """The expressions or targets that take over the node's value, if nothing else is done with it."""
    if isinstance(node, ast.Tuple | ast.List) and not is_load(node):
        return list(node.elts)
    match above := parent(node):
        case ast.Subscript(value=value, ctx=ast.Load()) if value is node:
            return [above]
        case ast.BinOp() | ast.Starred(ctx=ast.Load()):
            return [above]
        case ast.FormattedValue():
            return [next(text for text in ancestors(above) if isinstance(text, ast.JoinedStr))]
        case ast.GeneratorExp() | ast.DictComp() | ast.SetComp():
            return [above]
        case ast.For(iter=source, target=target) | ast.comprehension(iter=source, target=target):
            return [target] if source is node else []
        case ast.AugAssign(target=ast.Name() as target) if _is_text(node):
            return [target]
        case ast.Attribute(attr=method) if method in _CONVERTING_METHODS and (call := call_of(above)):
            return [call]
    if not (call := call_taking(node)):
        return []
    if links := program.calls.links(call):
        signatures = [link.function.args for link in links]
        rests = [s.kwarg if isinstance(above, ast.keyword) else s.vararg for s in signatures]
        is_exact = not isinstance(node, ast.Starred) and getattr(above, "arg", "") is not None
        taken = [link.parameter_for(node) or rest for link, rest in zip(links, rests, strict=True)]
        is_seen = is_exact and all(taken) and program.calls.is_seen_into(call)
        return [parameter for parameter in taken if parameter] if is_seen else []
    name = (program.callee_name(call) or dotted(call.func) or "").removeprefix("builtins.")
    return [call] if name in _CONVERSIONS or receiver(call, "format", "join") else []


def _is_text(node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_text(node.left)
    is_literal = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return is_literal or isinstance(node, ast.JoinedStr) or receiver(node, "format") is not None


PASS = Pass(NAME, _subjects, _inspect, errors=(r"To get the last learning rate computed by the scheduler",))
