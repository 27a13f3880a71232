"""What the shell offers for the values that click cannot complete by itself."""

from collections.abc import Sequence

from click import Context, Parameter
from click.shell_completion import CompletionItem, FishComplete, add_completion_class

from codemods.engine.registry import known_passes
from codemods.report.manual import summary_of


@add_completion_class
class _Fish(FishComplete):
    """Completion for fish that keeps commas; click's script cuts a value at its first one."""

    source_template = FishComplete.source_template.replace('string split ","', 'string split -m 1 ","')


def complete_pass(_context: Context, _parameter: Parameter, typed: str) -> list[CompletionItem]:
    return _passes_after([], typed)


def complete_pass_list(_context: Context, _parameter: Parameter, typed: str) -> list[CompletionItem]:
    *listed, last = typed.split(",")
    return _passes_after(listed, last)


def complete_path(_context: Context, _parameter: Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="file")]


def _passes_after(listed: Sequence[str], start: str) -> list[CompletionItem]:
    """The passes that start so, each after those listed, since the shell replaces the whole word."""
    return [
        CompletionItem(",".join([*listed, rule.name]), help=summary_of(rule))
        for rule in sorted(known_passes(), key=lambda rule: rule.name)
        if rule.name.startswith(start) and rule.name not in listed
    ]
