"""What the benchmark runs on: released packages, downloaded by name, and generated scripts."""

import json
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

CACHE = Path(__file__).resolve().parent.parent / ".benchmark"
LARGE_LIBRARY = "transformers==5.27.1"
APEX_WHEELS = (
    "catalyst==20.6",
    "farm==0.4.9",
    "fast-bert==1.6.2",
    "flair==0.6.1",
    "pytorch-ignite==0.4.4",
    "pytorch-lightning==0.7.6",
    "simpletransformers==0.34.4",
    "stylegan2-pytorch==1.8.9",
    "timm==0.4.12",
    "transformers==3.0.2",
)

_IMPORTS = "import torch\nfrom apex import amp\nfrom torch import nn\n"
_FAULTY = """

def train_{n}(loader, validation, epochs):
    model = nn.Linear(8, 2)
    optimizer = torch.optim.Adagrad(model.parameters(), lr=0.1)
    model.cuda()
    model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
    scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, verbose=True)
    for epoch in range(epochs):
        for x, y in loader:
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(x), y)
            with amp.scale_loss(loss, optimizer) as scaled_loss:
                scaled_loss.backward()
            optimizer.step()
        with torch.no_grad():
            val_loss = sum(nn.functional.cross_entropy(model(x), y) for x, y in validation)
        print(epoch, val_loss)
"""
_SOUND = """

class Block{n}(nn.Module):
    def __init__(self, width, dropout=0.1):
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.layers = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
        self.dropout = nn.Dropout(dropout)

    def forward(self, x, mask=None):
        y = self.layers(self.norm(x))
        if mask is not None:
            y = y * mask.unsqueeze(-1)
        return x + self.dropout(y)
"""
FINE_TUNING = """import torch
from apex import amp
from transformers import AutoModelForSequenceClassification

model = AutoModelForSequenceClassification.from_pretrained("checkpoint").cuda()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5)
model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
for batch in torch.load("batches.pt"):
    optimizer.zero_grad()
    loss = model(**batch).loss
    with amp.scale_loss(loss, optimizer) as scaled_loss:
        scaled_loss.backward()
    torch.nn.utils.clip_grad_norm_(amp.master_params(optimizer), 1.0)
    optimizer.step()
"""
_ENGINE = """def train_epoch(model, optimizer, batches):
    for x, y in batches:
        optimizer.zero_grad()
        ((model(x) - y) ** 2).mean().backward()
        optimizer.step()
"""
_SET_UP = "import torch\nfrom engine import train_epoch\n\nEPOCHS = 10\nbatches = torch.load('batches.pt')\n"
_EXPERIMENT = """model{n} = torch.nn.Linear(4, 1)
optimizer{n} = torch.optim.SGD(model{n}.parameters(), lr=0.1)
scheduler{n} = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer{n}, T_max=EPOCHS)
for epoch in range(EPOCHS):
    train_epoch(model{n}, optimizer{n}, batches)
"""


def script(lines: int = 0, faulty_functions: int = 1) -> str:
    """Each function has four faults. Sound classes fill the script up to about this many lines."""
    faulty = "".join(_FAULTY.format(n=n) for n in range(faulty_functions))
    classes = round((lines - (_IMPORTS + faulty).count("\n")) / _SOUND.count("\n"))
    return _IMPORTS + "".join(_SOUND.format(n=n) for n in range(classes)) + faulty


def programs(count: int) -> Path:
    """Scripts that have nothing to do with each other."""
    start = '\n\nif __name__ == "__main__":\n    train_0(*torch.load("data.pt"), epochs=3)\n'
    return generated(f"programs-{count}", script(230) + start, count)


def generated(name: str, text: str, copies: int = 1) -> Path:
    folder = _project(name)
    for copy in range(copies):
        (folder / f"train_{copy}.py").write_text(text)
    return folder


def experiments(scripts: int, optimizers: int) -> Path:
    """Scripts that share one training loop. Each optimizer has a scheduler that is never stepped."""
    text = _SET_UP + "".join(_EXPERIMENT.format(n=n) for n in range(optimizers))
    folder = generated(f"experiments-{scripts}-{optimizers}", text, scripts)
    (folder / "engine.py").write_text(_ENGINE)
    return folder


def notebook(megabytes: int) -> Path:
    """An apex script below many pictures. The emoji would make a decoded copy take four bytes a character."""
    folder, cell = _project("notebook"), {"cell_type": "code", "execution_count": 1, "metadata": {}}
    shown = {"image/png": "A" * 1_000_000, "text/plain": "done \N{ROCKET}"}
    plot = cell | {"source": ["plot()"], "outputs": [{"output_type": "display_data", "data": shown}]}
    # Written in parts, since a child's peak memory starts from its parent's.
    with (folder / "train.ipynb").open("w", encoding="utf-8") as file:
        file.write('{"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [\n')
        file.writelines([json.dumps(plot, indent=1, ensure_ascii=False) + ",\n"] * megabytes)
        file.write(
            json.dumps(cell | {"source": FINE_TUNING.splitlines(keepends=True), "outputs": []}, indent=1)
        )
        file.write("\n]}\n")
    return folder


def library_with_script() -> Path:
    folder = next(unpacked("library-with-script", LARGE_LIBRARY).glob("transformers-*"))
    (folder / ".git").mkdir(exist_ok=True)
    (folder / "finetune.py").write_text(FINE_TUNING)
    return folder


def unpacked(name: str, *requirements: str) -> Path:
    """One project, with each wheel in a folder of its own."""
    project = _project(name)
    for requirement in requirements:
        folder, download = project / requirement.replace("==", "-"), CACHE / "wheels" / requirement
        if not folder.exists():
            options = ["--no-deps", "--only-binary", ":all:", "--dest", str(download)]
            subprocess.run([sys.executable, "-m", "pip", "download", "-q", *options, requirement], check=True)
            with zipfile.ZipFile(next(download.glob("*.whl"))) as wheel:
                wheel.extractall(folder)
    return project


def torchfix() -> Path:
    """In an environment of its own, since it pins an old LibCST."""
    environment = CACHE / "torchfix"
    if not (environment / "bin/torchfix").exists():
        venv.create(environment, with_pip=True)
        subprocess.run([environment / "bin/pip", "install", "-q", "torchfix==0.7.0"], check=True)
    return environment / "bin/torchfix"


def _project(name: str) -> Path:
    # `.git` makes the folder a project of its own, which this repository's ignore rules do not reach.
    (CACHE / name / ".git").mkdir(parents=True, exist_ok=True)
    return CACHE / name
