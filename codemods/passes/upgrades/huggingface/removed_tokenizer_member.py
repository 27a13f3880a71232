"""A tokenizer is asked for `encode_plus`, `max_len` or another member that transformers has removed.

Symptom
    `AttributeError: BertTokenizer has no attribute encode_plus`.

Cause
    Calling the tokenizer took over from `encode_plus` and `batch_encode_plus`. `max_len` became
    `model_max_length`, `_pad_token` became `pad_token`, and `additional_special_tokens` became
    `extra_special_tokens`. From 5.0 the stock tokenizers run on the `tokenizers` library, and lack the steps
    that worked on ids, such as `build_inputs_with_special_tokens` and `prepare_for_model`.

Example
    With `--upgrade`:

    ```diff
     from transformers import AutoTokenizer

     tokenizer = AutoTokenizer.from_pretrained("bert-base-uncased")
    -inputs = tokenizer.encode_plus("A good film", max_length=tokenizer.max_len)
    +inputs = tokenizer("A good film", max_length=tokenizer.model_max_length)
    ```

Withheld
    If `encode_plus` is given a list of tokens, which a call takes for a batch; if it is given ids, or
    options by position; or if it returns overflowing tokens in the old form. The fix is graded `review` if
    the text or the tokenizer cannot be traced. A project's own tokenizer is left alone, as is a `max_len`
    that the project sets.

Reference
    https://github.com/huggingface/transformers/blob/main/MIGRATION_GUIDE_V5.md
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade
from codemods.fixes.dict_edits import rename_entry
from codemods.operations import Operation, RenameKeyword, Replace, Surround
from codemods.passes.upgrades.huggingface.objects import (
    TOKENIZER,
    Evidence,
    classes_held,
    files_with,
    library_names,
    tokenizer_evidence,
)
from codemods.passes.upgrades.huggingface.texts import Form, forms_of, may_hold_ids
from codemods.passes.upgrades.releases import Change
from codemods.passes.upgrades.renames.reads import spelling
from codemods.queries import (
    Program,
    argument,
    attributes_named,
    call_of,
    code_of,
    constant_value,
    dotted,
    file_of,
    grouped,
    has_unpacking,
    is_load,
    last_name,
    spliced,
)

NAME = "removed-tokenizer-member"
_FIVE = Change("transformers", "5.0")
_NEW_NAMES = {
    "max_len": "model_max_length",
    "_pad_token": "pad_token",
    "additional_special_tokens": "extra_special_tokens",
    "additional_special_tokens_ids": "extra_special_tokens_ids",
}
_ADD_SPECIAL = "build_inputs_with_special_tokens"
_FROM_TEXT = "call the tokenizer on the text, which does this too"
_LEGACY = "load `BertTokenizerLegacy`, which has it"
# A tokenizer that is written in Python still has these.
_ADVICE = {
    _ADD_SPECIAL: f"{_FROM_TEXT}, or add the model's special ids by hand",
    "create_token_type_ids_from_sequences": _FROM_TEXT,
    "prepare_for_model": _FROM_TEXT,
    "basic_tokenizer": _LEGACY,
    "wordpiece_tokenizer": _LEGACY,
    "ids_to_tokens": "use `convert_ids_to_tokens`",
}
_FOR_TARGETS = ("as_target_tokenizer", "prepare_seq2seq_batch")
_CHANGES = {
    "encode_plus": Change("transformers", "5.0", "3.0"),
    "batch_encode_plus": Change("transformers", "5.0", "3.0"),
    "max_len": Change("transformers", "4.0", "2.9"),
    "_pad_token": Change("transformers", "4.47"),
    "additional_special_tokens": Change("transformers", "5.0", "5.0"),
    "additional_special_tokens_ids": Change("transformers", "5.0", "5.0"),
    **dict.fromkeys((*_ADVICE, *_FOR_TARGETS), _FIVE),
}
_WRAPS_IN_CLS_AND_SEP = re.compile(r"(?i)auto|pretrained|bert|electra|longformer")


def _subjects(program: Program) -> Iterator[ast.Attribute]:
    files = files_with(program, *(f".{member}" for member in _CHANGES))
    return (member for member in attributes_named(files, *_CHANGES) if is_load(member))


def _inspect(program: Program, member: ast.Attribute) -> Iterator[Finding]:
    name, change = member.attr, _CHANGES[member.attr]
    evidence = last_name(member.value) != "super" and tokenizer_evidence(program, member.value, name)
    if not evidence or _is_set(program, name) or not change.concerns(program, member, name):
        return
    if name in _ADVICE and any(isinstance(cls, ast.ClassDef) for cls in classes_held(program, member.value)):
        return
    holder = "most tokenizers" if name in _ADVICE else "tokenizers"
    message = f"`{name}` was removed from {holder} in {change}."
    yield change.finding(program, NAME, member, message, partial(_fix, program, member, evidence))


def _is_set(program: Program, name: str) -> bool:
    """Whether the project gives a tokenizer this attribute, which is then there to read."""
    stores = (s for s in attributes_named(files_with(program, f".{name} ="), name) if not is_load(s))
    return any(
        "token" in last_name(store.value).lower() or tokenizer_evidence(program, store.value, name)
        for store in stores
    )


def _fix(program: Program, member: ast.Attribute, evidence: Evidence) -> Fix:
    name, call = member.attr, call_of(member)
    if new := _NEW_NAMES.get(name):
        fix = Fix(f"Write `{new}`", [rename_entry(member, name, new)])
    elif name.endswith("encode_plus"):
        fix = _call_it(program, member)
    elif name == _ADD_SPECIAL and call:
        fix = _add_by_hand(program, call, member.value)
    else:
        raise CannotFix(_ADVICE.get(name, "pass the targets to the tokenizer as `text_target`"))
    if evidence is Evidence.TRACED:
        return fix
    note = f"`{code_of(member.value)}` is taken for a tokenizer of transformers."
    return replace(fix, grade=Grade.REVIEW, notes=[*fix.notes, note])


def _call_it(program: Program, member: ast.Attribute) -> Fix:
    call, is_batch = call_of(member), member.attr.startswith("batch")
    if call is None:
        raise CannotFix("the method is not called here; pass the tokenizer itself, if it is given texts")
    if len(call.args) > 2 - is_batch or any(isinstance(given, ast.Starred) for given in call.args):
        raise CannotFix("a call takes its options in another order; pass them by keyword")
    _require_no_old_overflow(program, call)
    inputs = (*call.args, *(k.value for k in call.keywords if "text" in (k.arg or "")))
    if any(may_hold_ids(program, given) for given in inputs):
        raise CannotFix("it seems to be given ids, which a call refuses; use `pad` to make a batch of them")
    operations: list[Operation] = [Replace(member, spliced(member.value, {}))]
    if not isinstance(member.value, ast.Name | ast.Attribute | ast.Call | ast.Subscript):
        operations = [Replace(member, f"({code_of(member.value)})")]
    operations += [RenameKeyword(k, "text") for k in call.keywords if k.arg == "batch_text_or_text_pairs"]
    text, notes = argument(call, 0, "batch_text_or_text_pairs" if is_batch else "text"), []
    if is_batch and text and not isinstance(text, ast.Tuple) and forms_of(program, text) != {Form.TOKENS}:
        # The old method also took an array, a Series or a `zip`, which a call refuses.
        as_list, imports = spelling(program, "builtins.list", text)
        operations += [*imports, Surround(text, f"{as_list}(", ")")]
    if not is_batch and not constant_value(program, argument(call, None, "is_split_into_words")):
        texts = filter(None, (text, argument(call, 1, "text_pair")))
        forms = {form for given in texts for form in forms_of(program, given)}
        if forms & {Form.TOKENS, Form.PIECES}:
            raise CannotFix(
                "it may be given a list of tokens, which a call takes for a batch; pass the text, or its "
                "words with `is_split_into_words=True`"
            )
        if forms != {Form.TEXT}:
            notes = ["The text is taken to be a string: a call would take a list of tokens for a batch."]
    return Fix("Call the tokenizer", operations, Grade.REVIEW if notes else Grade.CERTAIN, notes)


def _require_no_old_overflow(program: Program, call: ast.Call) -> None:
    """Nothing, or raises CannotFix if the result may be read as a tokenizer written in Python gave it."""
    flag = argument(call, None, "return_overflowing_tokens")
    is_fast = argument(call, None, "return_offsets_mapping") or "overflow_to_sample" in file_of(call).text
    if flag and constant_value(program, flag) is not False and not is_fast:
        raise CannotFix(
            "a call returns one row for each window, and no `overflowing_tokens`; loop over those"
        )


def _add_by_hand(program: Program, call: ast.Call, tokenizer: ast.expr) -> Fix:
    held = filter(None, classes_held(program, tokenizer))
    kinds = {name for cls in held for name in library_names(program, cls, TOKENIZER)}
    owner, is_single = (
        dotted(tokenizer),
        len(call.args) == 1 and not call.keywords and not has_unpacking(call),
    )
    if not (owner and is_single and kinds and all(map(_WRAPS_IN_CLS_AND_SEP.search, kinds))):
        raise CannotFix(_ADVICE[_ADD_SPECIAL])
    code = f"[{owner}.cls_token_id, *{grouped(call.args[0])}, {owner}.sep_token_id]"
    note = "This is what BERT and RoBERTa add. GPT-2, T5 and XLNet add other ids, or none."
    return Fix("Add the special ids by hand", [Replace(call, code)], Grade.REVIEW, [note])


PASS = Pass(
    NAME,
    _subjects,
    _inspect,
    errors=(rf"(Tokenizer\w*|Backend)'? (object )?has no attribute '?({'|'.join(_CHANGES)})\b",),
)
