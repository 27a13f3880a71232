"""Follows a tensor back through torch's datasets, loaders, buffers and transposes too."""

import ast
from collections.abc import Callable, Iterable, Iterator

from codemods.queries import Lead, Program, Trails, argument, cached, calls_in, last_name, position, receiver


class TensorTrails(Trails):
    """`Trails` for tensors. A lost trail ends at a variable or a parameter, which shows nothing."""

    def _attribute(self, lead: Lead, read: ast.Attribute) -> list[Lead]:
        if read.attr in ("T", "mT", "data"):
            return [lead.at(read.value)]
        if read.attr in ("shape", "dtype", "device", "ndim"):
            return []
        owners = self.program.values.objects(read.value)
        classes = {cls for owner in owners for cls in self.program.classes.instance_lineage(owner)}
        registered = (pair for cls in sorted(classes, key=position) for pair in _buffers(cls))
        buffers = [lead.at(tensor) for name, tensor in registered if name == read.attr]
        return [*buffers, *self._copies(lead)] if buffers else super()._attribute(lead, read)

    def _item(self, lead: Lead, call: ast.Call) -> Iterator[Lead]:
        name, dataset = last_name(call), argument(call, 0, "dataset")
        if self.program.classes.made_by(call):
            yield from super()._item(lead, call)
        elif name in ("DataLoader", "Subset") and dataset and not argument(call, None, "collate_fn"):
            yield lead.at(dataset)
        elif name == "random_split" and dataset:
            yield lead.picked(dataset)
        else:
            yield from self._column(lead, call) if name == "TensorDataset" else super()._item(lead, call)


def trails_called_from(
    program: Program, code: Iterable[ast.AST], is_end: Callable[[ast.AST], bool] | None = None
) -> TensorTrails:
    """Trails that count the calls among these nodes as callers, so `layer(x)` leads into its `forward`."""
    calls = (node for node in code if isinstance(node, ast.Call))
    return TensorTrails(program, (link for call in calls for link in program.calls.links(call)), is_end)


@cached
def _buffers(cls: ast.ClassDef) -> list[tuple[object, ast.expr]]:
    """The name and the tensor of each `register_buffer` in the class."""
    calls = (call for method in cls.body for call in calls_in(method) if receiver(call, "register_buffer"))
    return [(getattr(call.args[0], "value", None), call.args[1]) for call in calls if len(call.args) > 1]
