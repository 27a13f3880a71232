PYTHON ?= python3
# The tests start Python hundreds of times, and import a small part of what they install.
unexport PYTHONDONTWRITEBYTECODE
INSTALL = .venv/bin/pip install -q --no-compile

.PHONY: demo test test-deepspeed golden docs benchmark

demo: .venv-demo/ready
	cd examples/classifier && ../../.venv-demo/bin/codemod apply --dry-run --exit-zero

test: .venv/ready
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/pytest -q -n 2 --dist worksteal -m "not deepspeed"

test-deepspeed: .venv/deepspeed-ready
	.venv/bin/pytest -q -m deepspeed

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
	touch $@

# DeepSpeed builds against the installed torch, and needs wheel to be there first.
.venv/deepspeed-ready: .venv/ready
	$(INSTALL) wheel
	DS_BUILD_OPS=0 DS_ACCELERATOR=cpu $(INSTALL) --no-build-isolation deepspeed==0.20.3
	touch $@
