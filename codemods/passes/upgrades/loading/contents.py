"""Finds the objects in a saved value that are more than tensors and plain containers.

What is found is there on some run. What cannot be traced is left out, so the list may be incomplete.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from codemods.passes.upgrades.loading.numpy_values import ARRAY, FLOAT, numpy_names
from codemods.queries import (
    External,
    Function,
    Origin,
    Part,
    Program,
    ancestors,
    argument,
    arguments,
    attribute_on,
    calls_in,
    class_of_self,
    constant_value,
    dotted,
    file_of,
    flow_from,
    initial_writes,
    is_dict,
    is_load,
    item_writes_by,
    last_name,
    method_calls_named,
    position,
    reachable,
    receiver,
    remembered,
    returned_values,
    scope_of,
    variables_in,
)
from codemods.training.catalogue import names
from codemods.training.roles import is_optimizer, scheduler_kind

NAMESPACE, PATH = "argparse.Namespace", "pathlib.Path"
MODEL_METHODS = names("state_dict load_state_dict parameters named_parameters modules eval train")
_RECORDS = names(f"{NAMESPACE} types.SimpleNamespace") | {
    f"torch.utils.data.{name}" for name in ("TensorDataset", "ConcatDataset", "Subset")
}
_LISTABLE = _RECORDS | {PATH}
_ALLOWED = re.compile(r"torch\..*(Tensor|Size|Parameter|Variable)$|collections\.(OrderedDict|Counter)$")
# `weights_only` fills no subclass of `dict` or `list`, even one that is allowed.
_UNLISTABLE = re.compile(
    r"collections\.(defaultdict|deque)$|omegaconf\.OmegaConf\.(load|create|merge|structured)$"
    r"|transformers\..*from_pretrained$|.*convert_examples_to_features$|timm\..*create_model$"
    r"|torchvision\.models\.|(.*\.)?[A-Z]\w*[a-z]\w*$|torch\.optim\.[A-Z]"
)
_PLAIN_BASES = _RECORDS | names("typing.NamedTuple enum.Enum enum.IntEnum torch.utils.data.Dataset")
_COPIES = names(
    "copy.copy copy.deepcopy builtins.list builtins.tuple builtins.sorted collections.OrderedDict"
)


@dataclass(frozen=True)
class Held:
    """An object in a saved value that a safe loader refuses."""

    at: ast.AST
    label: str
    needs: frozenset[str | ast.AST] | None
    """The dotted names and the project's definitions to allow. None if no list would do."""


@remembered
def held_in(program: Program, value: ast.expr) -> list[Held]:
    """The refused objects that the value is seen to hold, at any depth."""
    start: list[ast.AST | Held] = [value]
    steps = reachable(start, lambda node: () if isinstance(node, Held) else _inside(program, node))
    return sorted((held for held in steps if isinstance(held, Held)), key=lambda h: (position(h.at), h.label))


def _inside(program: Program, node: ast.AST) -> Iterator[ast.AST | Held]:
    origins = program.values.objects(node)
    found = [each for origin in origins for each in _parts(program, origin, node)]
    yield from found
    if found or not (name := dotted(node)) or any(isinstance(origin, ast.Constant) for origin in origins):
        return
    if any(dotted(receiver(call, *MODEL_METHODS) or call) == name for call in calls_in(scope_of(node))):
        yield Held(node, f"the whole of `{name}`", None)
    elif last_name(node) in ("args", "opt", "opts") and program.snapshot.has_text("parse_args"):
        if all(isinstance(origin, ast.arg | Part) for origin in origins):
            yield _instance(node, NAMESPACE)


def _instance(at: ast.AST, name: str) -> Held:
    return Held(at, f"`{name}`", frozenset([name]) if name in _LISTABLE else None)


def _parts(program: Program, origin: Origin, read: ast.AST) -> Iterator[ast.AST | Held]:
    """What a value from this origin is, if that is refused, and the values that it holds."""
    if parser := _parsing_call(origin):
        yield _instance(parser, NAMESPACE)
        yield from _attributes(program, origin)
    elif classes := program.classes.of_instance(origin):
        assert isinstance(origin, ast.AST)
        for cls in classes:
            yield from _own_instance(program, cls, origin)
    elif isinstance(origin, ast.Call) and (name := program.callee_name(origin)) in _LISTABLE:
        yield _instance(origin, name)
        yield from _attributes(program, origin)
    elif is_dict(origin) or isinstance(origin, ast.List | ast.Tuple | ast.ListComp | ast.DictComp):
        yield from _items(program, origin)
    elif needs := numpy_names(program, origin):
        label = "a NumPy array" if ARRAY in needs else "a NumPy scalar"
        yield Held(origin if isinstance(origin, ast.AST) else read, label, frozenset(needs))
    elif isinstance(origin, ast.Call):
        yield from _result(program, origin)
    elif isinstance(origin, Part) and origin.key == "__dict__":
        yield from _attributes(program, origin.whole)
    elif isinstance(origin, ast.BinOp) and isinstance(origin.op, ast.Add | ast.Div):
        yield origin.left  # a longer list, or a longer path
    elif isinstance(origin, ast.ClassDef | Function) and not isinstance(scope_of(origin), ast.ClassDef):
        yield _definition(origin, read)
    elif origin == External("torch.__version__"):
        yield Held(read, "`torch.__version__`", frozenset(["torch.torch_version.TorchVersion"]))
    elif isinstance(origin, ast.arg) and isinstance(function := scope_of(origin), Function):
        called = (each.func for each in function.decorator_list if isinstance(each, ast.Call))
        if "hydra.main" in map(program.values.external_name, called):
            yield _instance(origin, "omegaconf.DictConfig")


def _parsing_call(origin: Origin) -> ast.Call | None:
    match origin:
        case Part(ast.Call() as call, 0) if receiver(call, "parse_known_args"):
            return call
        case ast.Call() if receiver(origin, "parse_args") and not argument(origin, 1, "namespace"):
            return origin
    return None


def _definition(found: ast.ClassDef | Function, at: ast.AST) -> Held:
    is_global = isinstance(scope_of(found), ast.Module)
    return Held(at, f"`{found.name}`", frozenset([found]) if is_global else None)


def _own_instance(program: Program, cls: ast.ClassDef, made: ast.AST) -> Iterator[ast.AST | Held]:
    bases = program.classes.external_bases(cls)
    if any(program.classes.lookup(cls, name) for name in ("__reduce__", "__reduce_ex__")):
        return
    if bases - _PLAIN_BASES:
        is_model = any(base.startswith("torch.nn.") for base in bases)
        yield Held(made, f"the whole model `{cls.name}`" if is_model else f"`{cls.name}`", None)
        return
    yield _definition(cls, made)
    custom = [m for m in program.classes.lookup(cls, "__getstate__") if isinstance(m, Function)]
    yield from returned_values(custom[0]) if custom else _attributes(program, made)


def _attributes(program: Program, made: Origin, *skipped: str) -> Iterator[ast.AST | Held]:
    """The values that are put on the object from this origin."""
    if parser := _parsing_call(made):
        made = parser
        for option in method_calls_named([file_of(parser)], "add_argument"):
            if (kind := argument(option, None, "type")) and program.values.external_name(kind) == PATH:
                yield _instance(kind, PATH)
            yield from filter(None, [argument(option, None, "default")])
    if not isinstance(made, ast.AST):
        return
    lineage = program.classes.instance_lineage(made)
    if isinstance(made, ast.Call) and not parser and not any(map(_has_constructor, lineage)):
        yield from arguments(made)
    methods = (method for cls in lineage for method in cls.body if isinstance(method, Function))
    own = (
        v for m in methods for v in variables_in(m) if isinstance(v, ast.Attribute) and class_of_self(v.value)
    )
    for member in (*own, *map(attribute_on, flow_from(program, made).found)):
        if member and not is_load(member) and member.attr not in skipped:
            yield member


def _has_constructor(cls: ast.ClassDef) -> bool:
    return any(getattr(member, "name", "") == "__init__" for member in cls.body)


def _items(program: Program, container: ast.expr) -> Iterator[ast.AST]:
    writes = [write for use in flow_from(program, container).found for write in item_writes_by(use)]
    match container:
        case ast.Dict() | ast.Call():
            writes += initial_writes(container)
        case ast.List(items) | ast.Tuple(items):
            yield from (item.value if isinstance(item, ast.Starred) else item for item in items)
        case ast.ListComp(item) | ast.DictComp(_, item):
            yield item
    yield from filter(None, (write.value or write.merged for write in writes))


def _result(program: Program, call: ast.Call) -> Iterator[ast.AST | Held]:
    """As `_parts`, for what a library's function or method returns."""
    name = program.callee_name(call)
    if name in _COPIES:
        yield from (*arguments(call), *_items(program, call))
    elif name == "builtins.vars":
        for origin in (origin for given in call.args for origin in program.values.objects(given)):
            yield from _attributes(program, origin)
    elif _UNLISTABLE.match(name) and not _ALLOWED.match(name):
        yield Held(call, f"an object from `{name}`", None)
    elif original := receiver(call, "clone", "copy"):
        yield original
    elif record := receiver(call, "_asdict"):
        yield from (given for made in program.values.nodes(record) for given in getattr(made, "args", ()))
    elif owner := receiver(call, "state_dict"):
        origins = program.values.objects(owner)
        schedulers = [origin for origin in origins if scheduler_kind(program, origin)]
        for own in filter(program.classes.of_instance, schedulers):
            yield from _attributes(program, own, "optimizer")
        is_named = re.search("optim|scheduler", last_name(owner).lower())
        if schedulers or is_named or any(is_optimizer(program, origin) for origin in origins):
            yield from (r for r in _numpy_rates(program) if program.index.runs_with(r.at, file_of(call).path))


@remembered
def _numpy_rates(program: Program) -> list[Held]:
    """The learning rates that are computed with NumPy, and so end up in an optimizer's state."""
    rates: list[ast.AST] = []
    for file in program.snapshot.files_mentioning("'lr'] =", '"lr"] =', "LambdaLR", "def get_lr"):
        stores = (item for item in file.nodes(ast.Subscript) if not is_load(item))
        if "param_groups" in file.attributes:
            rates += (item for item in stores if constant_value(program, item.slice) == "lr")
        formulas: list[ast.AST] = [f for f in file.nodes(ast.FunctionDef) if f.name == "get_lr"]
        for call in (call for call in file.nodes(ast.Call) if last_name(call) == "LambdaLR"):
            formulas += program.values.nodes(given) if (given := argument(call, 1, "lr_lambda")) else ()
        rates += (formula.body for formula in formulas if isinstance(formula, ast.Lambda))
        rates += (value for f in formulas if isinstance(f, Function) for value in returned_values(f))
    found = []
    for rate in rates:
        origins = (*program.values.objects(rate), *program.values.objects(rate, (0,)))
        if any(numpy_names(program, origin) for origin in origins) and _is_in_use(program, rate):
            found.append(Held(rate, "a learning rate from NumPy", FLOAT))
    return found


def _is_in_use(program: Program, node: ast.AST) -> bool:
    """Whether some code names the top-level function or class around the node."""
    tops = [above for above in ancestors(node) if isinstance(above, ast.ClassDef | Function)][-1:]
    return all(
        any(top not in ancestors(read) for read in program.calls.references(top).found) for top in tops
    )
