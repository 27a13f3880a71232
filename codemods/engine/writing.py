"""Writes a plan to disk, takes the last one back, and clears up after a run that was killed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from codemods.engine.journal import FileChange, Group, Journal, JournalError
from codemods.engine.plan import Plan
from codemods.engine.replacing import WriteError, clear_staged, content_of, replace_all, why_unreadable
from codemods.findings import display_path
from codemods.source.access import cause_of, move


@dataclass
class Undone:
    """The files that an undo has restored, and a message for each that it could not."""

    restored: list[Path] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)


@contextmanager
def _exclusive(journal: Journal) -> Iterator[None]:
    try:
        with journal.locked():
            yield
    except OSError as error:
        raise JournalError(f"{display_path(journal.folder)} cannot be written: {cause_of(error)}") from None


def write(plan: Plan, journal: Journal, stamp: object) -> None:
    """Writes the plan's files, group by group. `stamp` is the journal's from before the project was read.

    A failure is added to the plan's errors, and the fixes that it stops move back to `remaining`.
    """
    waiting = [
        [plan.change_of(path) for path in sorted(paths & plan.contents.keys())] for paths in _linked(plan)
    ]
    waiting = list(filter(None, waiting))
    if not waiting:
        return
    try:
        with _exclusive(journal):
            if journal.stamp() != stamp or journal.pending.exists():
                raise JournalError("another run has changed the project meanwhile; run this again")
            groups = list(waiting)
            journal.begin(groups)
            try:
                for group in groups:
                    try:
                        replace_all(group)
                        waiting.remove(group)
                    except WriteError as error:
                        plan.errors.append(str(error))
            finally:
                _settle(journal, groups)
    except JournalError as error:
        plan.errors.append(str(error))
    plan.withdraw({change.path for group in waiting for change in group})


def _linked(plan: Plan) -> list[frozenset[Path]]:
    """The sets of files that are joined by shared fixes."""
    group_of: dict[Path, frozenset[Path]] = {}
    for applied in plan.applied:
        joined = applied.paths.union(*(group_of.get(path, ()) for path in applied.paths))
        group_of.update(dict.fromkeys(joined, joined))
    return sorted(set(group_of.values()), key=min)


def recover(journal: Journal) -> bool:
    """Leaves each fix of a killed run wholly made or wholly absent. Returns whether there was such a run."""
    if not journal.pending.exists():
        return False
    with _exclusive(journal):
        was_killed = journal.pending.exists()  # or it was only busy, and has finished by now
        if was_killed:
            groups = journal.read(journal.pending)
            for change in (change for group in groups if len(group) > 1 for change in group):
                if problem := why_unreadable(change.path):
                    raise JournalError(f"a run was cut off, and may have left a fix half made; {problem}")
            _settle(journal, groups)
    return was_killed


def _settle(journal: Journal, groups: Sequence[Group]) -> None:
    """Rolls back the groups that are half made, and keeps the record if there is anything to undo."""
    for group in groups:
        clear_staged(group)
        made, edited = _made(group), _edited(group)
        if made and len(made) + len(edited) < len(group):
            try:
                replace_all(_reversed(made))
            except WriteError as error:
                raise JournalError(
                    f"a fix is half made, and the next run will roll it back: {error}"
                ) from None
    is_worth_keeping = any(map(_made, groups)) or (any(map(_edited, groups)) and not journal.last.exists())
    if is_worth_keeping:
        move(journal.pending, journal.last)
    else:
        journal.pending.unlink()


def _made(group: Group) -> Group:
    return [change for change in group if content_of(change.path) == change.after]


def _edited(group: Group) -> Group:
    return [change for change in group if content_of(change.path) not in (change.before, change.after)]


def _reversed(group: Group) -> Group:
    return [FileChange(change.path, change.after, change.before) for change in group]


def undo(journal: Journal) -> Undone:
    """Restores the files of the last apply.

    A fix stays whole if one of its files was edited since, and can be undone once that edit is gone.
    """
    result = Undone()
    with _exclusive(journal):
        groups = journal.read(journal.last) if journal.last.exists() else []
        if not groups:
            return result
        move(journal.last, journal.pending)
        try:
            for group in groups:
                _undo_group(group, result)
        finally:
            _settle(journal, groups)
    return result


def _undo_group(group: Group, result: Undone) -> None:
    made, edited = _made(group), _edited(group)
    names = ", ".join(display_path(change.path) for change in made)
    others = f"; so does the rest of its fix, in {names}" if made else ""
    for change in edited:
        refusal = f"{display_path(change.path)} was edited since, so it stays as it is"
        if problem := why_unreadable(change.path):
            refusal = f"{problem}, so its fix stays"
        elif not change.path.exists():
            refusal = f"{display_path(change.path)} was moved or deleted since, so its fix stays"
        result.refusals.append(refusal + others)
    if not edited:
        try:
            replace_all(_reversed(made))
            result.restored += [change.path for change in made]
        except WriteError as error:
            result.refusals.append(str(error))
