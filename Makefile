# The pinned Python, where there is one: LiteRT has no build for a later one.
PYTHON ?= $(shell pinned=python$$(cat .python-version); $$pinned -V >/dev/null 2>&1 && echo $$pinned || echo python3)
PEER_PYTHON ?= python3.11
VENV ?= .venv
BIN := $(VENV)/bin
PEERS := $(VENV)-peers

.PHONY: demo test bench

demo: $(VENV)/.installed
	$(BIN)/lipgate demo

# Many tests wait on a real daemon, so there are more workers than a small machine has cores.
test: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 4 --dist worksteal

# CORPUS=folder times real video in the place of drawn faces.
bench: $(VENV)/.installed-dev $(PEERS)/.installed
	$(BIN)/python -m benchmarks.speed --peers $(PEERS)/bin/python $(if $(CORPUS),--corpus "$(CORPUS)")
	$(BIN)/python -m benchmarks.usb

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install -q -e '.[dev,cards,mqtt,osdp]'
	touch $@

# MediaPipe 0.10.21 has no wheel past Python 3.12.
$(PEERS)/.installed: benchmarks/peers.txt
	$(PEER_PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install -q -r $<
	touch $@
