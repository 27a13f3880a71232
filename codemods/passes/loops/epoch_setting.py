"""Writes a sampler's `set_epoch` into the loop over epochs."""

import ast
from itertools import accumulate, pairwise, takewhile
from typing import Literal, NamedTuple

from codemods.findings import CannotFix, Fix, Grade, place
from codemods.fixes.names import free_variable, quoted
from codemods.fixes.same_value import has_same_value
from codemods.operations import Insert, Operation, Replace
from codemods.passes.loops.commented_out import heeding_comments
from codemods.queries import (
    Function,
    Loop,
    Origin,
    Program,
    arguments,
    assigned_in,
    block_of,
    callers_around,
    code_of,
    conditions_of,
    contains,
    dotted,
    enclosing_statements,
    flattened,
    in_opposite_branches,
    is_dict,
    is_load,
    is_none,
    is_pure,
    last_name,
    leaves_block,
    loads,
    operand,
    owner_of,
    parent,
    reaching,
    read_in,
    root_of,
    same_code,
    scope_of,
    statement_in,
    statement_of,
    statements_before,
    value_assigned_to,
    variables_in,
)
from codemods.training.loops.levels import bound_of, header_of, mentions_epochs, spelling_in_caller
from codemods.training.loops.repeats import Repeat
from codemods.training.loops.samplers import Draw, draws_of, has_set_epoch


class Loader(NamedTuple):
    """A loader as some function spells it, and the nearest read of it that the code has."""

    code: str
    node: ast.expr


def loader_at(program: Program, read: ast.expr, repeat: Repeat) -> Loader | None:
    """The loader as the loop over epochs can spell it, if it is there before the round starts."""
    loader = Loader(operand(read), read)
    for inner, call in pairwise(repeat.sites):
        links = program.calls.links(call) if isinstance(call, ast.Call) else []
        link = next((link for link in links if link.function is scope_of(inner)), None)
        if link is None or _variables(loader) & _replaced_in(link.function):
            return None
        named = reaching(inner, loader.code).binders if loader.code.isidentifier() else ()
        parameter = next((binder for binder in named if isinstance(binder, ast.arg)), None)
        if parameter and (given := link.argument_for(parameter)):
            loader = Loader(operand(given), given)
        elif dotted(loader.node) and (code := spelling_in_caller(loader.code, inner, link)):
            run = program.calls.all_run_by(link.function)
            if any(
                last_name(node) == last_name(loader.node) and not is_load(node)
                for node in run
                if dotted(node)
            ):
                return None
            loader = Loader(code, loader.node)
        else:
            return None
    # The function that it is handed to may be the one that copes with None.
    may_be_absent = repeat.sites[1:] and any(map(is_none, program.values.origins(loader.node)))
    return loader if is_pure(loader.node) and not may_be_absent else None


def _replaced_in(function: Function) -> set[str]:
    """The variables that it assigns, other than by wrapping them as in `loader = tqdm(loader)`."""
    stores = ((dotted(n) or "", value_assigned_to(n)) for n in variables_in(function) if not is_load(n))
    return {
        name
        for name, value in stores
        if not value or last_name(value) != "tqdm" or name not in read_in(value)
    }


def _variables(loader: Loader) -> set[str]:
    return read_in(loader.node) | set(accumulate(loader.code.split("."), "{}.{}".format))


def add_set_epoch(program: Program, read: ast.expr, repeat: Repeat, draws: list[Draw]) -> Fix:
    """The fix for these samplers of the loader that is read at the start of the route."""
    loop, site = repeat.loop, repeat.sites[-1]
    assert loop
    epoch, renames = _counter_of(program, loop)
    loader = loader_at(program, read, repeat)
    if loader is None:  # the function that iterates it may be told the epoch
        epoch = _parameter_for(program, read, repeat, epoch)
        site, loader = read, Loader(operand(read), read)
    statement = _shared_statement(site, loader, loop)
    sampler, test = _sampler_and_test(program, loader, draws, statement)
    code = f"if {test}:\n\t{sampler}.set_epoch({epoch})" if test else f"{sampler}.set_epoch({epoch})"
    anchor, where = _spot(program, statement, _variables(loader) | {epoch, sampler})
    grade = Grade.CERTAIN if mentions_epochs(loop) else Grade.REVIEW
    fix = Fix("Tell the sampler the epoch", [*renames, Insert(anchor, where, code)], grade)
    return heeding_comments(fix, "set_epoch")


def _counter_of(program: Program, loop: Loop) -> tuple[str, list[Operation]]:
    """The variable that counts the loop's rounds. A `_` gets a name."""
    if isinstance(loop, ast.While):
        counters = (
            dotted(s.target) for s in loop.body if isinstance(s, ast.AugAssign) and code_of(s.value) == "1"
        )
        if counter := next((name for name in counters if name and "epoch" in name.lower()), None):
            return counter, []
    else:
        is_numbered = last_name(loop.iter) == ("enumerate" if isinstance(loop.target, ast.Tuple) else "count")
        target = flattened(loop.target)[0]
        if isinstance(target, ast.Name | ast.Attribute) and (is_numbered or bound_of(program, loop)):
            if dotted(target) != "_":
                return code_of(target), []
            if not any(target in reaching(read, "_").binders for read in loads("_", scope_of(loop))):
                name = free_variable(["epoch"], scope_of(loop))
                return name, [Replace(target, name)]
    raise CannotFix(f"the loop at {place(loop)} has no counter to give it")


def _parameter_for(program: Program, loader: ast.expr, repeat: Repeat, counter: str) -> str:
    """The parameter through which every caller of the batch loop's function passes a counter."""
    links = callers_around(program, loader).all("callers")
    for link in (link for link in links if link.call is repeat.sites[-1]):
        for given in (given for given in arguments(link.call) if dotted(given) == counter):
            parameter = link.parameter_for(given)
            if parameter and all(other.argument_for(parameter) for other in links):
                if parameter.arg not in assigned_in(link.function) and is_pure(loader):
                    return parameter.arg
    raise CannotFix(f"{place(loader)} does not know the epoch, and the loop over epochs not the loader")


def _shared_statement(site: ast.AST, loader: Loader, loop: Loop) -> ast.stmt:
    """The statement around the site that all uses of the loader follow.

    Were the epoch set in one branch only, such as that of rank 0, the processes would shuffle differently.
    """
    region = loop if contains(loop, site) else scope_of(site)
    reads = [n for n in variables_in(region) if is_load(n) and dotted(n) == dotted(loader.node)]
    around = takewhile(lambda statement: statement is not loop, enclosing_statements(site))
    for statement in around:
        if all(statement_in(block_of(statement), read) or contains(header_of(loop), read) for read in reads):
            break
    if statement is not statement_of(site):
        name = loader.code.partition(".")[0]
        found = reaching(statement, name)
        is_local = owner_of(name, site) is scope_of(site)
        if _variables(loader) & assigned_in(statement) or (is_local and found.from_entry):
            raise CannotFix(f"the loader at {place(site)} is not there in every branch that may use it")
    return statement


def _spot(
    program: Program, statement: ast.stmt, needed: set[str]
) -> tuple[ast.stmt, Literal["above", "after"]]:
    """As early in the block as the variables are there, since a loader may start to draw at `iter`."""
    attributes = {name.rpartition(".")[2] for name in needed}

    def stores(node: ast.AST) -> bool:
        match node:
            case ast.Attribute(attr=name, ctx=ast.Store()):
                return name in attributes
            case ast.Name(id=name, ctx=ast.Store()):
                return name in needed and owner_of(name, node) is owner_of(name, statement)
        return False

    for earlier in reversed(statements_before(statement)):
        if leaves_block(earlier) or program.calls.runs(earlier, stores):
            return earlier, "after"
    first = block_of(statement)[0]
    is_docstring = isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant)
    return first, "after" if is_docstring else "above"


def _sampler_and_test(program: Program, loader: Loader, stale: list[Draw], at: ast.stmt) -> tuple[str, str]:
    """How to spell the sampler, and the test, if it needs one, under which it has `set_epoch`."""
    variable = _variable_for(program, loader.code, stale, at)
    sampler = variable or f"{loader.code}.{stale[0].path}"
    held = program.values.origins_at(variable, at) if variable else _samplers_at_path(program, loader, stale)
    others = [origin for origin in held if not has_set_epoch(program, origin)]
    if not others:
        return sampler, ""
    if variable and all(map(is_none, others)):
        return sampler, f"{variable} is not None"
    made = stale[0].sampler
    if isinstance(made, ast.Call) and all(
        isinstance(o, ast.AST) and in_opposite_branches(made, o) for o in others
    ):
        tests = [condition for condition in conditions_of(made) if condition not in conditions_of(at)]
        if (
            len({draw.sampler for draw in stale}) == len(tests) == 1
            and scope_of(made) is scope_of(at)
            and has_same_value(tests[0].test, at)
        ):
            return sampler, code_of(tests[0].test) if tests[0].holds else tests[0].code()
    return sampler, f"hasattr({sampler}, {quoted('set_epoch', at)})"


def _samplers_at_path(program: Program, loader: Loader, stale: list[Draw]) -> list[Origin]:
    """All that the loader may keep where it keeps the stale sampler."""
    loaders = [
        draws_of(program, origin)
        for origin in program.values.objects(loader.node)
        if not isinstance(origin, ast.Tuple) and not is_dict(root_of(origin))  # which only holds the loaders
    ]
    draws, path = [draw for each in loaders for draw in each], stale[0].path
    is_plain = path in ("sampler", "batch_sampler")  # which every DataLoader has
    if not all(loaders) or any(d.path != path for d in (stale if is_plain else draws)):
        raise CannotFix("the loader may be one of several kinds, which keep their samplers differently")
    return [draw.sampler for draw in draws]


def _variable_for(program: Program, loader: str, draws: list[Draw], at: ast.stmt) -> str | None:
    """The variable that the loader was given its sampler in, or that a factory returned along with it."""
    given = draws[0].given
    if given and scope_of(given) is scope_of(at):
        is_one = all(draw.given and same_code(draw.given, given) for draw in draws)
        return dotted(given) if is_one and has_same_value(given, at) else None
    binders = reaching(at, loader).binders if loader.isidentifier() else ()
    results = parent(binders[0]) if len(binders) == 1 else None
    held = {draw.sampler for draw in draws}
    names = [
        target.id
        for target in (results.elts if isinstance(results, ast.Tuple) else ())
        if isinstance(target, ast.Name) and tuple(reaching(at, target.id).binders) == (target,)
        if held <= set(program.values.origins(target))
    ]
    return names[0] if len(names) == 1 else None
