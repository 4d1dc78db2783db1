PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint docs

demo: .venv/demo-installed
	PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/demo.sh

test: .venv/test-installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/test-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/test-installed
	$(BIN)/python -m tests.cli_reference > docs/cli.md
	$(BIN)/python -m tests.option_types

# On Linux, PyTorch's usual build brings gigabytes of CUDA libraries. Look for its CPU build first.
.venv/torch-installed: constraints.txt
	$(PYTHON) -m venv .venv
	@echo "Installing PyTorch and mootcourt into .venv. This takes a few minutes, once."
	@if [ "$$(uname)" = Linux ]; then \
		torch="$$(grep '^torch==' constraints.txt)+cpu"; \
		$(INSTALL) --no-deps "$$torch" 2>/dev/null \
		|| $(INSTALL) --no-deps "$$torch" --index-url https://download.pytorch.org/whl/cpu \
		|| echo "No CPU build of PyTorch could be had; taking the usual one."; \
	fi
	@touch $@

.venv/demo-installed: .venv/torch-installed pyproject.toml
	$(INSTALL) --editable ".[local,web]"
	@touch $@

.venv/test-installed: .venv/torch-installed pyproject.toml
	$(INSTALL) --editable ".[train,web,postgres,ray,dev]"
	$(INSTALL) --no-deps --requirement tests/verl-requirements.txt
	@touch $@ .venv/demo-installed
