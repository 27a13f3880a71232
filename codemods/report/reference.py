"""The reference pages: an index from symptom to pass, and a page for each family of passes."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from codemods.api import Pass
from codemods.report.manual import sections_of, summary_of


class _Family(NamedTuple):
    page: str
    title: str
    modules: str
    """A regular expression for the start of its modules' paths. A pass joins the first family that fits."""


_FAMILIES = (
    _Family("apex", "NVIDIA apex", "apex/"),
    _Family("schedules", "Schedulers", "schedules/"),
    _Family("scalers", "GradScaler", "scalers/"),
    _Family("devices", "Devices and replaced parameters", "devices/"),
    _Family("gradients", "Gradients", "gradients/"),
    _Family("loops", "Training loops", "loops/"),
    _Family("resume", "Resuming", "resume/"),
    _Family("trainer", "The Trainer of transformers", "trainer/"),
    _Family("deepspeed", "DeepSpeed", "deepspeed/"),
    _Family("lightning", "Lightning", "lightning/"),
    _Family("upgrading-transformers", "Upgrading transformers", "upgrades/(huggingface|.*_transformers_)"),
    _Family("upgrading-lightning", "Upgrading Lightning", "upgrades/.*lightning"),
    _Family("upgrading-torchvision", "Upgrading torchvision", "upgrades/.*torchvision"),
    _Family("upgrading-python", "Upgrading Python and pins", "upgrades/.*_(print|python|setuptools|pin$)"),
    _Family(
        "upgrading-other-libraries",
        "Upgrading NumPy and other libraries",
        "upgrades/(scientific|.*_(numpy|yaml)_|renames/(?!removed_torch_))",
    ),
    _Family("upgrading-torch", "Upgrading torch", "upgrades/"),
)
_NOTICE = "<!-- Made from the passes' docstrings by `make docs`. -->"
_MESSAGE = re.compile(r"[a-z](Error|Warning|Exception)\b|`error:|\bwarning\b|\bwarns?\b|CUDA out of memory")
_SILENCE = re.compile(
    r"\b(no error|none|nothing is|silently|one warning|warns only|may warn)\b", re.IGNORECASE
)
_NO_MESSAGE = re.compile(r"^(None that is visible|No error)\. ")


def reference_pages(passes: Sequence[Pass]) -> dict[str, str]:
    """The Markdown of each page, by its path under `docs/`."""
    folder = Path(__file__).parent.parent / "passes"
    modules = {
        path.stem: path.relative_to(folder).with_suffix("").as_posix()
        for path in folder.rglob("*")
        if "__pycache__" not in path.parts
    }
    families: dict[_Family, list[Pass]] = {family: [] for family in _FAMILIES}
    for rule in sorted(passes, key=lambda rule: rule.name):
        module = modules[rule.name.replace("-", "_")]
        families[next(family for family in _FAMILIES if re.match(family.modules, module))].append(rule)
    pages = {f"passes/{family.page}.md": _page(family, rules) for family, rules in families.items()}
    pages["passes.md"] = _index(families)
    return {path: "\n".join([_NOTICE, *lines, ""]) for path, lines in pages.items()}


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def _index(families: dict[_Family, list[Pass]]) -> Iterator[str]:
    silent, loud = [], []
    for family, rules in families.items():
        for rule in rules:
            symptom = _cell(sections_of(rule)["Symptom"])
            link = f"[{rule.name}](passes/{family.page}.md#{rule.name})"
            anchor = f'<a id="{rule.name}"></a>'  # so that `passes.md#name` leads to its row
            if has_message := _MESSAGE.search(symptom):
                loud.append(f"| {anchor}{symptom} | {link} |")
            if not has_message or _SILENCE.search(symptom):
                silent.append(f"| {'' if has_message else anchor}{_NO_MESSAGE.sub('', symptom)} | {link} |")
    yield "# Passes\n"
    yield "Look up [what training does](#silent-faults), or [the message](#errors-and-warnings) that you get."
    yield '`codemod explain "an error message"` finds many more messages, and `codemod explain NAME` prints'
    yield "a pass's entry. Each family has a page:\n"
    yield from (f"- [{family.title}](passes/{family.page}.md)" for family in families)
    for title, rows in ("Silent faults", silent), ("Errors and warnings", loud):
        yield from [f"\n## {title}\n", "| What you see | Pass |\n|---|---|", *rows]


def _page(family: _Family, rules: list[Pass]) -> Iterator[str]:
    yield f"# {family.title}\n"
    yield "*Withheld* says when a pass makes no edit, or makes it only under `--review`."
    yield "[All passes, by symptom](../passes.md).\n"
    yield "| Pass | Fault |\n|---|---|"
    yield from (f"| [{rule.name}](#{rule.name}) | {_cell(summary_of(rule))} |" for rule in rules)
    for rule in rules:
        yield from [f"\n## {rule.name}\n", summary_of(rule)]
        for name, text in sections_of(rule).items():
            yield f"\n{text}" if name == "Example" else f"\n**{name}.** {text}"
