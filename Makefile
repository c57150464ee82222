# Every target sets up what it needs in $(VENV), at the versions in constraints.txt.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
PARALLEL := -n auto --dist loadscope

.PHONY: fuzz conformance benchmark test lint pytest nbval notebooks book digests lock
.NOTPARALLEL:

test: lint pytest nbval

lint: $(VENV)/.has-lint $(VENV)/.has-test $(VENV)/.has-book
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The workers share the cores, so each gets one BLAS thread.
pytest nbval notebooks: export OPENBLAS_NUM_THREADS = 1
pytest nbval notebooks book: export PATH := $(BIN):$(PATH)

pytest: $(VENV)/.has-test $(VENV)/.has-book
	$(BIN)/pytest $(PARALLEL) $(PYTEST_FLAGS)

nbval: $(VENV)/.has-test
	$(BIN)/pytest $(PARALLEL) --nbval --nbval-current-env $(or $(FILES),notebooks)

# Stores new outputs in every notebook, or in FILES.
notebooks: $(VENV)/.has-book $(VENV)/.has-lint
	$(BIN)/python -m book.refresh $(FILES)

book: $(VENV)/.has-book
	$(BIN)/jupyter-book build --warningiserror --nitpick --keep-going .
	@echo "Open file://$(CURDIR)/_build/html/index.html"

# `make benchmark BENCHMARK="large --op conv2d"` runs a part of it.
benchmark: $(VENV)/.has-test
	$(BIN)/python -m tests.benchmarks $(BENCHMARK)

# Arm's whole suite, or a part of it: `make conformance CONFORMANCE="--sample 500"`. `--help` lists the options.
conformance: $(VENV)/.has-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m tests.arm.conformance $(CONFORMANCE)

# Damaged files and random graphs: `make fuzz FUZZ="--files 5000 --graphs 1000 --seed 7"`.
fuzz: $(VENV)/.has-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m tests.fuzz $(FUZZ)

# After a change that is meant to alter a test vector or its results.
digests: $(VENV)/.has-test
	$(BIN)/python -c "from tosa_spec.vectors.digests import record; record()"

# Pins are kept where they still fit. `make lock LOCK_FLAGS=--upgrade` moves them all.
lock: $(VENV)/.has-pip
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --group test --group lint --group book --universal \
		--python-version 3.11 --no-annotate --custom-compile-command "make lock" --quiet -o constraints.txt $(LOCK_FLAGS)

$(VENV)/.has-pip:
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	touch $@

$(VENV)/.has-%: pyproject.toml constraints.txt | $(VENV)/.has-pip
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[mlir,tflite]" --group $*
	touch $@
