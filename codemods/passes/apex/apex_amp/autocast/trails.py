"""Follows a tensor back through torch's datasets, loaders, buffers and transposes too."""

import ast
from collections.abc import Iterator

from codemods.queries import Lead, Trails, argument, cached, calls_in, last_name, position, receiver


class TensorTrails(Trails):
    """A trail that is lost ends at a variable or a parameter, which shows nothing about the tensor."""

    def _attribute(self, lead: Lead, read: ast.Attribute) -> list[Lead]:
        if read.attr in ("T", "mT", "data"):
            return [lead.at(read.value)]
        if read.attr in ("shape", "dtype", "device", "ndim"):
            return []
        owners = self.program.values.objects(read.value)
        classes = sorted(
            {cls for owner in owners for cls in self.program.classes.behind(owner)}, key=position
        )
        buffers = [lead.at(tensor) for cls in classes for name, tensor in _buffers(cls) if name == read.attr]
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


@cached
def _buffers(cls: ast.ClassDef) -> list[tuple[object, ast.expr]]:
    calls = (call for method in cls.body for call in calls_in(method) if receiver(call, "register_buffer"))
    return [(getattr(call.args[0], "value", None), call.args[1]) for call in calls if len(call.args) > 1]
