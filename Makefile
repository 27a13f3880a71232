PYTHON ?= python3
# The tests start Python hundreds of times, and import a small part of what they install.
unexport PYTHONDONTWRITEBYTECODE
# Each core has a worker already, and idle threads of torch's would spin.
export OMP_NUM_THREADS = 1
INSTALL = .venv/bin/pip install -q --no-compile
WINE_PYTHON = tests/windows/wine-python .venv-windows/python/python.exe
WINDOWS_TESTS = tests/windows tests/test_golden.py tests/source/test_discovery.py tests/source/test_syntax.py \
	$(patsubst %,tests/cli/test_%.py,baseline ci_formats commands configuration review streams) \
	$(patsubst %,tests/engine/test_%.py,interruptions old_journals parts writing) \
	$(patsubst %,tests/lsp/test_%.py,actions diagnostics windows_uris)

.PHONY: demo test lint suite test-deepspeed test-cuda test-oldest test-windows golden docs benchmark

demo: .venv-demo/ready
	cd examples/classifier && ../../.venv-demo/bin/codemod apply --dry-run --exit-zero

test: lint suite

lint: .venv/ready
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy

suite: .venv/ready
	.venv/bin/pytest -q -n 2 --dist worksteal -m "not deepspeed"

test-deepspeed: .venv/deepspeed-ready
	.venv/bin/pytest -q -m deepspeed tests/execution/test_golden_outcomes.py

# In the machine's own Python, since the pinned torch may be a CPU build.
test-cuda:
	$(PYTHON) -c "import torch; assert torch.cuda.is_available(), 'torch finds no CUDA device'"
	$(PYTHON) -m pytest -q tests/execution --every-variation

test-oldest: .venv/ready .venv-oldest/bin/python
	.venv/bin/pytest -q tests/verify tests/execution/test_golden_programs.py --every-variation \
		--python .venv-oldest/bin/python

.venv-oldest/bin/python:
	micromamba create -qy -p $(CURDIR)/.venv-oldest -c conda-forge python=3.9 'pytorch=2.4.0=cpu_generic*' numpy

test-windows: .venv-windows/ready
	$(WINE_PYTHON) -m pytest -q -n 2 --dist worksteal -p no:cacheprovider -p tests.windows.wine $(WINDOWS_TESTS)

golden: .venv/ready
	.venv/bin/pytest -q tests/test_golden.py::test_case --refresh -k "$(PASS)"

docs: .venv/ready
	.venv/bin/pytest -q tests/test_manual.py --refresh

benchmark: .venv/ready
	.venv/bin/python -m benchmarks.speed

.venv-demo/ready: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install -q -e .
	touch $@

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) -e '.[test]'
	# `verify` writes no bytecode, so compile here what its runs import again and again.
	.venv/bin/python -c "import torch._dynamo, torch.distributed.nn, transformers.optimization"
	touch $@

# DeepSpeed builds against the installed torch, and needs wheel to be there first.
.venv/deepspeed-ready: .venv/ready
	$(INSTALL) wheel
	DS_BUILD_OPS=0 DS_ACCELERATOR=cpu $(INSTALL) --no-build-isolation deepspeed==0.20.3
	touch $@

# This machine's pip fetches the wheels. The pip under Wine only links the checkout and makes codemod.exe.
.venv-windows/ready: pyproject.toml
	@command -v wine >/dev/null || { echo 'This needs Wine: apt-get install wine wine64'; exit 1; }
	rm -rf .venv-windows
	micromamba create -qy -p $(CURDIR)/.venv-windows/python --platform win-64 --override-channels -c conda-forge python=3.11
	$(PYTHON) -m pip install -q --no-compile --platform win_amd64 --python-version 3.11 --only-binary :all: \
		--target .venv-windows/python/Lib/site-packages '.[test-windows]'
	cd .venv-windows/python/Lib/site-packages && rm -r codemods torch_codemods-*
	$(WINE_PYTHON) -m pip install -q --no-index --no-deps --no-build-isolation --no-warn-script-location -e .
	touch $@
