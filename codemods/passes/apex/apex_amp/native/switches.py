"""The tests that choose between apex and torch's own amp, and what each becomes."""

import ast
import re
from collections.abc import Iterable
from functools import cached_property

from codemods.findings import CannotFix, place
from codemods.passes.apex.apex_amp.groups import Group
from codemods.passes.apex.apex_amp.native.syntax import (
    enabled_of,
    scaler_of,
    terms_around,
    terms_of,
    training_sites,
)
from codemods.passes.apex.availability import availability
from codemods.queries import (
    Condition,
    Imported,
    Program,
    arguments,
    attribute_on,
    calls_in,
    calls_leading_to,
    code_of,
    conditions_of,
    contains,
    dotted,
    enclosing_statements,
    file_of,
    in_path_order,
    is_main_guard,
    is_pure,
    last_name,
    parent,
    read_in,
    receiver,
    same_code,
    scope_of,
    statement_in,
    statement_of,
    variables_in,
)
from codemods.training.roles import objects_of
from codemods.training.scalers.finding import scaler_creations
from codemods.training.scalers.timeline import conditions_beyond, normalize_test, terms_at


class Switches:
    """The tests that choose apex, and those that choose the native path."""

    def __init__(self, program: Program, group: Group, pairs: list[tuple[ast.Call, ast.AST]]) -> None:
        self._program = program
        near = Imported(program, group.files)
        made = (call for call in scaler_creations(program) if file_of(call) in near)
        self.creations = [call for call in made if self._serves(call, [twin for _, twin in pairs])]
        self._apex = [self._choosing_apex(site, twin) for site, twin in pairs]
        shared = [term for site in training_sites(group) for term in terms_around(site)]
        given = {name for call in group.initializers for node in arguments(call) for name in read_in(node)}
        native = [term for _, twin in pairs for term in terms_around(twin)]
        if any(self._tests_the_scaler(term.test) for term in native):  # then making it is the choice
            for creation in self.creations:
                native += (t for t in terms_at(creation) if contains(statement_of(t.test), creation))
        native += (
            term for test in map(enabled_of, self.creations) if test for term in Condition(test, True).terms()
        )
        self._native = [
            term
            for term in native
            if not any(self._relation(term.test, other) is term.holds for other in shared)
            and not any(self._relation(term.test, terms[0]) is not None for terms in self._apex)
            and dotted(term.test) not in given
            and not self._tests_the_scaler(term.test)
        ]

    def _serves(self, creation: ast.Call, twins: list[ast.AST]) -> bool:
        return creation in objects_of(self._program.values, map(scaler_of, twins)) or creation.func in twins

    def _tests_the_scaler(self, test: ast.expr) -> bool:
        return not self._program.values.objects(getattr(test, "left", test)).isdisjoint(self.creations)

    def _choosing_apex(self, site: ast.Call, twin: ast.AST) -> list[Condition]:
        """What holds at the site and not at its twin. The term that is taken for the switch comes first."""
        terms = [t for t in conditions_beyond(site, twin) if not isinstance(t.test, ast.BoolOp)]
        opposites = {(text, not holds) for text, holds in map(normalize_test, terms_around(twin))}
        terms = [t for t in terms if t.holds or normalize_test(t) not in opposites] or terms
        if not terms or not all(
            is_pure(term.test) or availability(self._program, term.test) for term in terms
        ):
            raise CannotFix(
                f"no plain switch chooses between {place(site)} and the native amp path beside it"
            )
        return sorted(terms, key=lambda t: ("apex" not in code_of(t.test).lower(), -terms.index(t)))

    def _relation(self, test: ast.expr, term: Condition) -> bool | None:
        """The test's value while the term holds, if both look at the same option in the same way."""
        (text, holds), (other, wanted) = normalize_test(Condition(test, True)), normalize_test(term)
        subjects = [node.left if isinstance(node, ast.Compare) else node for node in (test, term.test)]
        spelt = list(map(ast.unparse, subjects))
        if text.removeprefix(spelt[0]) != other.removeprefix(spelt[1]):
            return None
        held = [set(self._program.values.origins(subject)) for subject in subjects]
        is_same = held[0] & held[1] or (spelt[0] == spelt[1] and scope_of(test) is scope_of(term.test))
        is_same = is_same or (_is_a_choice(test) and last_name(subjects[0]) == last_name(subjects[1]))
        return holds == wanted if is_same else None

    def settle(self, test: ast.expr) -> bool | str | None:
        """What the term becomes: apex's switch is off, and the native one is on wherever that was."""
        for terms in self._apex:
            if (value := self._relation(test, terms[0])) is not None:
                return not value
        for term in self._native:
            value = self._relation(test, term)
            if (
                value is None
                and self._lists(test, term)
                and not any(self._lists(test, t[0]) for t in self._apex)
            ):
                value = isinstance(getattr(test, "ops", [None])[0], ast.In)
            if value is not None and not self._is_only_for_old_torch:
                return self._widened(test, is_positive=value)
        return None

    def _lists(self, test: ast.expr, term: Condition) -> bool:
        """Whether the test looks for an option among some values, and the term compares it with one."""
        match test, term.test:
            case (
                ast.Compare(left=left, ops=[ast.In() | ast.NotIn()], comparators=[listed]),
                ast.Compare(left=other, comparators=[one]),
            ) if last_name(left) == last_name(other):
                return any(same_code(item, one) for item in getattr(listed, "elts", ()))
        return False

    def runs(self, node: ast.AST, under_apex: bool) -> bool:
        """Whether the switches let the node run where apex is chosen, or else the native path."""
        known = [(terms[0], under_apex) for terms in self._apex] + [(t, not under_apex) for t in self._native]
        return not any(
            (value := self._relation(term.test, switch)) is not None and (value == is_on) != term.holds
            for term in terms_at(node)
            for switch, is_on in known
        )

    def check_casts_are_apart(self, group: Group) -> None:
        """Raises CannotFix if the runs with apex pass an `autocast` that the native switch turns off."""
        for call in (call for file in in_path_order(group.files) for call in file.nodes(ast.Call)):
            test = enabled_of(call) if last_name(call) == "autocast" else None
            if test and self.runs(call, True) and any(self.settle(t) is not None for t in terms_of(test)):
                raise CannotFix(
                    f"apex's path shares the `autocast` at {place(call)} with the native one, but does other "
                    "work; make the two alike"
                )

    def is_new_to_apex(self, node: ast.AST) -> bool:
        return not self.runs(node, under_apex=True)

    def overrides(self, option: ast.expr) -> bool:
        """Whether runs that the option kept in float32 would now be in mixed precision."""
        tests = [term.test for terms in self._apex for term in terms]
        tests += filter(None, map(enabled_of, self.creations))
        is_heeded = any(
            read_in(option) & read_in(test) or last_name(option) in code_of(test) for test in tests
        )
        return not is_heeded and not self._is_only_for_old_torch

    def check_choices(self, uses: Iterable[ast.AST]) -> None:
        """Raises CannotFix if an unknown test decides whether the scaler is made, or whether it steps."""
        known = [*self._native, *(terms[0] for terms in self._apex)]
        for creation in self.creations if self._native else ():
            terms = [t for call in calls_leading_to(self._program, creation) for t in terms_around(call)]
            terms += terms_around(creation)
            tests = [term.test for term in terms if not is_main_guard(term.test)]
            if tests and all(self._relation(test, term) is None for test in tests for term in known):
                raise CannotFix(f"it cannot be told when the scaler at {place(creation)} is made")
        for step in (
            use for use in uses if isinstance(use, ast.expr) and last_name(attribute_on(use)) == "step"
        ):
            for branch in (s for s in enclosing_statements(step) if isinstance(s, ast.If)):
                other = branch.orelse if statement_in(branch.body, step) else branch.body
                calls = (call for statement in other for call in calls_in(statement))
                if any(receiver(call, "step") and not call.args for call in calls) and not any(
                    self._tests_the_scaler(leaf) or any(self._relation(leaf, t) is not None for t in known)
                    for leaf in terms_of(branch.test)
                ):
                    raise CannotFix(
                        f"it cannot be told whether the test at {place(branch)} chooses the native amp path"
                    )

    @cached_property
    def _is_only_for_old_torch(self) -> bool:
        """Whether a test of torch's version makes the choice, so that the native path is taken already."""
        terms = [terms[0].test for terms in self._apex]
        setters = [o for t in terms for o in self._program.values.origins(t) if getattr(o, "value", 1)]
        conditions = [conditions_of(o) if isinstance(o, ast.Constant) else [] for o in setters]
        return all(any("__version__" in code_of(c.test) for c in each) for each in conditions)

    def _widened(self, test: ast.expr, *, is_positive: bool) -> str:
        match test, self._apex[0]:
            case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq()], comparators=[one]), [
                Condition(ast.Compare(left=other, ops=[ast.Eq()], comparators=[two]), True)
            ] if last_name(left) == last_name(other):
                return f"{code_of(left)} {'in' if is_positive else 'not in'} ({code_of(one)}, {code_of(two)})"
        terms = next((terms for terms in self._apex if all(self._is_in_sight(t, test) for t in terms)), None)
        if terms is None:
            raise CannotFix(
                f"the native amp path at {place(test)} has to run in place of apex's too, whose switch is "
                "not at hand there"
            )
        apex = " and ".join(term.code() for term in reversed(terms))
        apex = f"({apex})" if len(terms) > 1 else apex
        code = f"{code_of(test)} or {apex}" if is_positive else f"{code_of(test)} and not {apex}"
        return f"({code})" if isinstance(parent(test), ast.BoolOp) else code

    def _is_in_sight(self, term: Condition, at: ast.expr) -> bool:
        """Whether the term means the same at another node."""
        values = self._program.values
        reads = [node for node in variables_in(term.test) if not attribute_on(node) and dotted(node)]
        return all(set(values.origins(n)) & set(values.origins_at(dotted(n) or "", at)) for n in reads)


def _is_a_choice(test: ast.expr) -> bool:
    """Whether it compares an option with the name of a backend, as `task.amp_type == Amp.APEX` does."""
    names = r"(?i)apex|nvidia|native|torch"
    return isinstance(test, ast.Compare) and bool(re.search(names, code_of(test.comparators[0])))
