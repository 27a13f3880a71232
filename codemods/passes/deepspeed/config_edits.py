"""Takes blocks out of a DeepSpeed config, and writes their values elsewhere."""

import ast

from codemods.findings import CannotFix, display_path, place
from codemods.fixes.dict_edits import drop_entries
from codemods.fixes.names import quoted
from codemods.fixes.same_value import has_same_value
from codemods.operations import Operation
from codemods.queries import code_of, file_of, is_config
from codemods.training.deepspeed.configs import Block, Config

_JSON_WORDS = {"true": "True", "false": "False", "null": "None"}


def label_of(config: Config) -> str:
    """What messages call the config."""
    return display_path(file_of(config.literal).path) if config.is_file else "the DeepSpeed config"


def drop_blocks(config: Config, *keys: str) -> Operation:
    """The edit that removes these blocks. Raises CannotFix if other code may rely on them."""
    for user in config.other_users:
        raise CannotFix(
            f"{place(user)} uses {label_of(config)} too; "
            f"give this run a copy without `{'` and `'.join(keys)}`"
        )
    assert isinstance(config.literal, ast.Dict | ast.Call)
    return drop_entries(config.literal, keys)


def scheduler_params(block: Block) -> dict[str, ast.expr]:
    """The `params` of a scheduler block. Raises CannotFix if they are not written out."""
    if block.params is None:
        raise CannotFix("the scheduler's `params` are not written out in the config")
    return block.params


def notes_on_editing(config: Config) -> list[str]:
    """The warning that goes with an edit to a config file."""
    return [f"Any other job that is launched with {label_of(config)} changes too."] if config.is_file else []


def code_at(value: ast.expr, at: ast.AST) -> str:
    """Python code that has the same value at another place. Raises CannotFix if there is none."""
    match value:
        case ast.Constant(value=str(text)) if text.isidentifier():
            return quoted(text, at)
        case ast.List(elts=items):
            return f"[{', '.join(code_at(item, at) for item in items)}]"
        case ast.Name(id=word) if is_config(file_of(value).path) and word in _JSON_WORDS:
            return _JSON_WORDS[word]
    if not has_same_value(value, at):
        raise CannotFix(f"`{code_of(value)}` is needed at {place(at)}, where it may not have the same value")
    return code_of(value)
