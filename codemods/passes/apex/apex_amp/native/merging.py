"""Merges apex's path into one for torch's own amp that already stands beside it.

A run that chose apex then does what a run that chose torch's amp does, with the scaler that is there.
"""

import ast
from collections.abc import Collection, Iterator, Mapping

from codemods.findings import CannotFix, Fix, Grade, Promise, place
from codemods.passes.apex.apex_amp.draft import Draft
from codemods.passes.apex.apex_amp.groups import SCALE_LOSS, STATE_DICT, Group
from codemods.passes.apex.apex_amp.native.differences import (
    guard_loads,
    is_off_by_default,
    loses_work,
    own_switches,
)
from codemods.passes.apex.apex_amp.native.scale_uses import ScaleUses
from codemods.passes.apex.apex_amp.native.switches import Switches
from codemods.passes.apex.apex_amp.native.syntax import (
    enabled_of,
    names_native_amp,
    scaler_of,
    terms_around,
    terms_of,
    training_sites,
)
from codemods.passes.apex.folding import fold_tests
from codemods.passes.apex.uses import uses_in
from codemods.queries import (
    Program,
    SourceFile,
    arguments,
    backward_slice,
    calls_in,
    code_of,
    enclosing_statements,
    executed,
    file_of,
    in_opposite_branches,
    in_path_order,
    innermost_loop,
    last_name,
    parent,
    receiver,
    scope_of,
    statement_of,
)
from codemods.training.roles import uses_of_origins
from codemods.training.scalers.gradient_reads import is_gradient_read
from codemods.training.scalers.timeline import normalize_test, terms_at

_SCALER_METHODS = ("scale", "unscale_", "update")


def merge_with_native_path(program: Program, group: Group) -> Fix | None:
    """The fix, if one switch chooses between the group's uses and a native path."""
    pairs = [(site, twin) for site in training_sites(group) if (twin := _twin_of(site))]
    if not pairs or group.obstacles:
        return None
    switches = Switches(program, group, pairs)
    if not switches.creations and any(scaler_of(twin) for _, twin in pairs):
        return None  # another library's scaler, such as a sharded one, is no stand-in
    native = [*switches.creations, *uses_of_origins(program, switches.creations)]
    files = group.files.union(map(file_of, native))
    run = (function for site, _ in pairs for function in program.calls.functions_run_by(scope_of(site)))
    near = in_path_order(files.union(map(file_of, run)))
    scale = ScaleUses(program, near)
    files = files.union(map(file_of, scale.found))
    tests = [term for file in in_path_order(files) for term in _terms_about_amp(program, file, scale.found)]
    settled = {test: value for test in tests if (value := switches.settle(test)) is not None}
    left = [use.node for use in group.uses if not _is_ruled_out(use.node, settled)]
    switches.check_choices(native)
    if loses_work(program, group, settled, switches.runs) or is_off_by_default(program, group):
        switches.check_casts_are_apart(group)
        return None  # apex's path is converted by itself
    scale.check_other_tests(switches, near, settled)
    draft = Draft(program)
    for node in left:
        if node not in group.registrations:
            raise CannotFix(
                f"a native amp path stands beside apex's, but {place(node)} is not under the switch between "
                "them; put it there, or delete it"
            )
        draft.pruner.remove(statement_of(node))
    edits = fold_tests(settled, settled.get, draft.pruner)
    draft.add(*guard_loads(group, native, switches.is_new_to_apex))
    draft.add(*edits, *draft.pruner.operations(frozenset(edit.node for edit in edits)))
    notes = [f"Runs that chose apex now take the native path at {place(pairs[-1][1])}."]
    options = (option for call in group.initializers for option in own_switches(call))
    lost = dict.fromkeys(code_of(option) for option in options if switches.overrides(option))
    notes += (f"`{option}` can no longer turn mixed precision off in those runs." for option in lost)
    if group.calls(STATE_DICT):
        notes.append("Checkpoints written with apex lack the native scaler's state.")
    return Fix(
        "Take the native amp path in place of apex's",
        draft.operations,
        Grade.REVIEW if lost else Grade.CERTAIN,
        notes=notes,
        promises=[Promise.MIXED_PRECISION],
    )


def _twin_of(site: ast.Call) -> ast.AST | None:
    """A scaled backward pass or a new scaler near the site, which runs only when the site does not."""
    own = {normalize_test(term) for term in terms_around(site)}
    for node in executed(innermost_loop(site) or scope_of(site)):
        is_scaler = scaler_of(node) or (names_native_amp(node) and last_name(node) != "autocast")
        if is_scaler and innermost_loop(node) is innermost_loop(site):
            terms = map(normalize_test, terms_around(node))
            if in_opposite_branches(site, node) or any((text, not holds) in own for text, holds in terms):
                return node
    return None


def _terms_about_amp(program: Program, file: SourceFile, factors: Collection[ast.AST]) -> Iterator[ast.expr]:
    """The terms of the file's tests that decide how it trains, and of its `enabled` arguments."""
    apex = {use.node for use in uses_in(program, file)}

    def is_about_amp(node: ast.AST) -> bool:
        is_call = receiver(node, "step", "backward", *_SCALER_METHODS) is not None
        is_named = names_native_amp(node) or "scaler" in last_name(node).lower()
        return node in apex or node in factors or is_call or is_named or is_gradient_read(program, node)

    tests = [node.test for node in file.nodes(ast.If, ast.IfExp) if any(map(is_about_amp, executed(node)))]
    options = (
        given for call in file.nodes(ast.Call) if names_native_amp(call.func) for given in arguments(call)
    )
    tests += (given.test for given in options if isinstance(given, ast.IfExp))
    tests += filter(None, (enabled_of(call) for call in file.nodes(ast.Call)))
    for test in tests:
        yield from terms_of(test)


def _is_ruled_out(node: ast.AST, settled: Mapping[ast.expr, bool | str]) -> bool:
    return any(settled.get(term.test) is (not term.holds) for term in terms_at(node))


def check_no_native_path(program: Program, group: Group) -> None:
    """Refuses a loop that also uses torch's amp. A second scaler, or a disabled region, would spoil that."""
    for call in group.calls(SCALE_LOSS):
        branches = [s for s in enclosing_statements(call) if isinstance(s, ast.If)][:2]
        scaled = (inner for branch in branches for inner in calls_in(branch) if receiver(inner, "scale"))
        has_scaler = not all(in_opposite_branches(inner, call) for inner in scaled)
        body = innermost_loop(call) or scope_of(call)
        contexts = [item.context_expr for item in executed(body) if isinstance(item, ast.withitem)]
        sources = backward_slice(program, *(c for c in contexts if not isinstance(c, ast.Call) or not c.args))
        if has_scaler or any(
            "autocast" in last_name(node)
            for node in sources
            if node not in contexts and parent(node) not in contexts
        ):
            raise CannotFix(
                f"the loop at {place(call)} has a native amp path too, and no one switch "
                "chooses between them; keep that and delete apex's"
            )
