"""LightningModules, the Trainers that run them, and who steps their schedulers."""

import ast
import re
from collections.abc import Collection

from codemods.analysis.local.conditions import known_at
from codemods.analysis.local.scopes import binders, class_of_method, class_of_self, is_fragment, parameters
from codemods.analysis.local.syntax import (
    Function,
    argument,
    arguments,
    attribute_on,
    call_of,
    calls_in,
    is_load,
    last_name,
    read_in,
    receiver,
    returned_values,
)
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.references import attributes_named, reads_named
from codemods.analysis.unseen.exposure import unknown_calls_given
from codemods.analysis.values.constants import constant_value
from codemods.analysis.values.slices import backward_slice
from codemods.analysis.values.uses import attributes_on, flow_from
from codemods.source.file import ancestors, file_of
from codemods.training.roles import may_be_optimizer

_PACKAGES = ("lightning.", "pytorch_lightning.")
_MANUAL = re.compile(r"automatic_optimization|manual_backward")
_IMPORT = re.compile(rb"pytorch_lightning|(import|from)[ \t]+lightning")
_HOOK = "configure_optimizers"
_SCHEDULER_GETTERS = ("lr_schedulers", "lr_scheduler_configs")


def is_lightning(name: str, ending: str) -> bool:
    """Whether the dotted name is Lightning's, from whichever of its packages and modules."""
    return name.startswith(_PACKAGES) and name.endswith(f".{ending}")


@remembered
def uses_lightning(program: Program) -> bool:
    """Whether any file may import it."""
    snapshot = program.snapshot
    return any(snapshot.matches(path, _IMPORT) for path in snapshot.mentioning("lightning"))


def derives_from(program: Program, cls: ast.ClassDef, kinds: Collection[str]) -> bool:
    """Whether the class, or one that it is mixed into, derives from one of these classes of Lightning's."""
    classes = program.classes
    bases = (base for member in classes.with_descendants(cls) for base in classes.external_bases(member))
    return any(is_lightning(base, kind) for base in bases for kind in kinds)


def makes(program: Program, node: object, kind: str) -> bool:
    """Whether the node calls this class of Lightning's, or a subclass that keeps its constructor."""
    classes = program.classes
    made = classes.made_by(node) if isinstance(node, ast.Call) else []
    return is_lightning(program.callee_name(node), kind) or (
        len(made) == 1
        and not classes.lookup(made[0], "__init__")
        and all(is_lightning(base, kind) for base in classes.external_bases(made[0]) or [""])
    )


def constructions(program: Program, kind: str) -> list[ast.Call]:
    """The calls that make one of Lightning's classes, in the files that name it."""
    files = program.snapshot.files_mentioning(kind)
    calls = [call_of(read) for file in files for read in reads_named(file, kind)]
    headers = (cls for file in files for cls in file.nodes(ast.ClassDef) if kind in map(last_name, cls.bases))
    calls += (call_of(read) for cls in headers for read in program.calls.references(cls).found)
    return [call for call in dict.fromkeys(calls) if call and makes(program, call, kind)]


@remembered
def hooks(program: Program) -> list[Function]:
    """Every `configure_optimizers` of a LightningModule, or that was pasted without its class."""
    files = program.snapshot.files_mentioning(f"def {_HOOK}")
    named = (f for file in files for f in file.nodes(ast.FunctionDef) if f.name == _HOOK)
    return [function for function in named if modules_using(program, function) or _is_pasted(function)]


def _is_pasted(hook: Function) -> bool:
    file = file_of(hook)
    is_method = [parameter.arg for parameter in parameters(hook)] == ["self"]
    return is_method and hook in file.tree.body and is_fragment(file) and not _MANUAL.search(file.text)


def modules_using(program: Program, hook: Function) -> list[ast.ClassDef]:
    """The LightningModules that run the hook: their own, inherited, mixed in or through `super()`."""
    classes, owner = program.classes, class_of_method(hook)

    def runs_hook(cls: ast.ClassDef) -> bool:
        own = classes.declared(classes.lineage(cls), _HOOK)
        return hook in own or any(hook in program.calls.functions_run_by(method) for method in own)

    return [
        cls
        for cls in (classes.with_descendants(owner) if owner else ())
        if any(is_lightning(base, "LightningModule") for base in classes.external_bases(cls))
        and runs_hook(cls)
    ]


def _lineages(program: Program, hook: Function) -> list[ast.ClassDef]:
    return [cls for module in modules_using(program, hook) for cls in program.classes.lineage(module)]


def may_be_manual(program: Program, hook: Function) -> bool:
    """Whether optimization may be manual. Lightning then steps no scheduler and ignores its options."""
    name, classes = "automatic_optimization", program.classes
    for cls in _lineages(program, hook):
        for setting in (*classes.stores(cls, name), *binders(name, cls)):
            if constant_value(program, setting) is not True:
                return True
        if any(cls in ancestors(node) for node in file_of(cls).attributes.get("manual_backward", ())):
            return True
    return False


def is_manual(program: Program, module: ast.ClassDef) -> bool:
    """Whether the module surely turns automatic optimization off."""
    name, classes = "automatic_optimization", program.classes
    lineage = classes.lineage(module)
    stores = [store for cls in lineage for store in classes.stores(cls, name)]
    declared = classes.declared(lineage, name)
    values = [v for d in declared for v in (returned_values(d) if isinstance(d, Function) else [d])]
    others = attributes_named(program.snapshot.files_mentioning(name), name)
    settings = [*stores, *values, *(o for o in others if not is_load(o) and not class_of_self(o.value))]
    return bool(stores or values) and all(
        constant_value(program, s) is False and not known_at(s) for s in settings
    )


def methods_of(program: Program, hook: Function, name: str) -> list[Function]:
    """Every definition of the method that the hook's modules have or override."""
    found = (binder for cls in _lineages(program, hook) for binder in binders(name, cls))
    return [method for method in dict.fromkeys(found) if isinstance(method, Function)]


def manual_updates(program: Program, training_step: Function) -> list[ast.Call]:
    """The calls that step an optimizer, in the method and in what it runs."""
    calls = (node for node in program.calls.all_run_by(training_step) if isinstance(node, ast.Call))
    return [
        call
        for call in dict.fromkeys(calls)
        if (stepped := receiver(call, "step"))
        and (
            may_be_optimizer(program, stepped)
            or "optimizers" in map(last_name, backward_slice(program, stepped))
        )
    ]


def scheduler_reads(program: Program, hook: Function) -> list[ast.Attribute]:
    """Where the project may ask Lightning for the schedulers that the hook returns."""
    own = (None, *_lineages(program, hook))
    files = program.snapshot.files_mentioning(*(f".{getter}" for getter in _SCHEDULER_GETTERS))
    return [read for read in attributes_named(files, *_SCHEDULER_GETTERS) if class_of_self(read.value) in own]


def stepped_by_hand(program: Program, hook: Function, scheduler: ast.expr) -> ast.AST | None:
    """Where the project steps the scheduler itself, other than in `lr_scheduler_step`."""
    for origin in program.values.nodes(scheduler):
        flow = flow_from(program, origin)
        for use in flow.ends:
            is_possible_read = use in flow.escapes and isinstance(use, ast.Attribute) and is_load(use)
            if last_name(attribute_on(use)) == "step" or (is_possible_read and _may_be_stepped(program, use)):
                return use
    reads = scheduler_reads(program, hook)
    for method in attributes_named(dict.fromkeys(map(file_of, reads)), "step"):
        if any(node in reads for node in backward_slice(program, method.value)):
            return method
    return next((read for read in reads if _may_be_stepped(program, call_of(read) or read)), None)


def _may_be_stepped(program: Program, value: ast.AST) -> bool:
    return bool(attributes_on(program, value, "step") or unknown_calls_given(program, value))


def has_own_stepping_rule(program: Program, hook: Function) -> bool:
    """Whether an override of `lr_scheduler_step` does other than advance the scheduler by one."""
    for cls in _lineages(program, hook):
        for method in binders("lr_scheduler_step", cls):
            steps = [call for call in calls_in(method) if receiver(call, "step")]
            given = {last_name(node) for call in steps for node in arguments(call)}
            tested = {name for call in steps for term in known_at(call) for name in read_in(term.test)}
            if not steps or (given | tested) - {"metric"} or len(steps) != len(calls_in(method)):
                return True
    return False


def trainer_options(program: Program, keyword: str) -> list[ast.expr]:
    """What the project's Trainers are given under this keyword."""
    files = program.snapshot.files_mentioning(keyword)
    return [
        given
        for file in files
        for call in file.nodes(ast.Call)
        if (given := argument(call, None, keyword)) and is_lightning(program.callee_name(call), "Trainer")
    ]
