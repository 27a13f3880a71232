"""Finds a path through a model's own `forward` on which a loss gets its graph from no optimized weight."""

import ast
import re
from collections.abc import Collection, Iterator

from codemods.passes.apex.apex_amp.backwards import Backward
from codemods.passes.apex.apex_amp.gradients.dependence import Dependence, Facts, ModelCall
from codemods.passes.apex.layers import stores_of, with_parts
from codemods.queries import (
    Origin,
    Program,
    arguments,
    attribute_on,
    call_of,
    dotted,
    receiver,
    root_of,
    same_code,
)
from codemods.training.autograd.flags import makes_trainable
from codemods.training.models.usage import is_layer, parameter_owners, parameter_sources
from codemods.training.roles import objects_of

# Marks among the facts. As calls, they are carried out of the functions in which they arise.
_FED = ModelCall("an optimized weight", frozenset())
_OTHER = ModelCall("another weight or leaf", frozenset())
_EITHER = ModelCall("a choice between those two", frozenset())
_WITH_WEIGHTS = re.compile(
    r"[lL]inear|Conv|Embedding|Norm|LSTM|GRU|RNN|Attention|Transformer|Parameter|torchvision"
)


def may_bypass(program: Program, backward: Backward, optimizers: Collection[Origin]) -> bool:
    """Whether only some paths to the loss use the optimizers' weights, and it has another source."""
    made = (optimizer for optimizer in optimizers if isinstance(optimizer, ast.Call))
    owners = [owner for optimizer in made for owner in _owners(program, optimizer)]
    if not owners or _FED in (sure := _Feeding(program, owners, is_sure=True).of_loss(backward)):
        return False
    possible = _Feeding(program, owners, is_sure=False).of_loss(backward)
    return _EITHER in possible or (_FED in possible and _OTHER in sure)


def _owners(program: Program, optimizer: ast.Call) -> Iterator[ast.expr]:
    """The optimizer's models, or those of their parts that it picks with a test such as `"head" in name`."""
    loops = [node for node in parameter_sources(program, optimizer) if isinstance(node, ast.comprehension)]
    words = [_word_sought(loop) for loop in loops]
    for owner in parameter_owners(program, optimizer):
        if not words or not all(words):
            yield owner
            continue
        stores = (store for made in program.values.objects(owner) for store in stores_of(program, made))
        yield from (store for store in stores if any(word in f"{store.attr}." for word in words))


def _word_sought(loop: ast.comprehension) -> str:
    match loop.ifs:
        case [ast.Compare(left=ast.Constant(value=str(word)), ops=[ast.In()])]:
            return word
        case [ast.Call(func=ast.Attribute(attr="startswith"), args=[ast.Constant(value=str(word))])]:
            return word
    return ""


class _Feeding(Dependence):
    """Marks the weights that a loss depends on: on every path if `is_sure`, and else on some."""

    def __init__(self, program: Program, owners: list[ast.expr], *, is_sure: bool) -> None:
        super().__init__(program)
        self._is_sure = is_sure
        items = [owner for owner in owners if isinstance(owner, ast.Subscript)]
        whole = objects_of(program.values, (owner for owner in owners if owner not in items))
        self._picked = [item for item in items if whole.isdisjoint(self._layers(item.value))]
        self._owners = set(map(root_of, objects_of(program.values, owners)))
        self._owned = with_parts(program, self._owners)

    def join(self, one: Facts, other: Facts) -> Facts:
        if self._is_sure:
            return one & other
        is_choice = any(_FED in a - b and _OTHER in b for a, b in ((one, other), (other, one)))
        return one | other | ({_EITHER} if is_choice else set())

    def of(self, node: ast.AST) -> Facts:
        program = self._program
        if isinstance(node, ast.Subscript) and (layers := self._layers(node.value)):
            return self._of_item(node, layers)
        if isinstance(node, ast.Call):
            # Layers are known by the line that makes them, which another instance of a class shares.
            layers = self._layers(receiver(node, "forward") or node.func)
            if layers and self._is_apart(layers):
                return self._marks(layers).union(*map(self.of, arguments(node)))
            return super().of(node) | ({_OTHER} if makes_trainable(node) else set())
        is_entered = (call := call_of(node)) and program.calls.links(call)
        layers = self._layers(node) if dotted(node) and not is_entered and not attribute_on(node) else set()
        return super().of(node) | self._marks(layers)

    def _of_item(self, item: ast.Subscript, layers: set[Origin]) -> Facts:
        keys = [owner.slice for owner in self._picked if self._layers(owner.value) & layers]
        if not keys or any(same_code(key, item.slice) for key in keys):
            return self._marks(layers)
        if isinstance(item.slice, ast.Constant) and all(isinstance(key, ast.Constant) for key in keys):
            return frozenset({_OTHER})
        return self.join(frozenset({_FED}), frozenset({_OTHER}))

    def _layers(self, node: ast.AST) -> set[Origin]:
        held = map(root_of, self._program.values.objects(node))
        return {origin for origin in held if is_layer(self._program, origin)}

    def _is_apart(self, layers: set[Origin]) -> bool:
        """Whether they are neither inside the optimizers' models nor around them."""
        return not layers & self._owned and not with_parts(self._program, layers) & self._owners

    def _marks(self, layers: set[Origin]) -> Facts:
        """The marks for running one of these layers as a whole."""
        kinds = map(self._program.callee_name, with_parts(self._program, layers))
        if not any(map(_WITH_WEIGHTS.search, kinds)):
            return frozenset()
        return frozenset({_OTHER if self._is_apart(layers) else _FED})
