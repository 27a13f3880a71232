"""Graph traversal, for every search that would otherwise keep a work list of its own."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

_Node = TypeVar("_Node", bound=Hashable)


def reachable(starts: Iterable[_Node], successors: Callable[[_Node], Iterable[_Node]]) -> Iterator[_Node]:
    """Yields the starts and all that they lead to, breadth first and once each.

    A node's successors are asked for after it is yielded, so a caller that stops early spares that work.
    """
    queue = list(dict.fromkeys(starts))
    seen = set(queue)
    for node in queue:
        yield node
        for successor in successors(node):
            if successor not in seen:
                seen.add(successor)
                queue.append(successor)
