PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed

export EVENHOP_DATA ?= $(CURDIR)/data

.PHONY: demo data test test-spark test-lowest lint docs serve-docs wheel-check

demo: $(READY)
	$(BIN)/evenhop demo --force

data: $(READY)
	$(BIN)/python tests/get_data.py

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

test-spark: $(READY)
	EVENHOP_EVERY_SPARK_CASE=1 $(BIN)/pytest -q tests/reduce/test_on_spark.py tests/reduce/test_spark_connect.py

test-lowest: $(READY)
	$(PYTHON) -m venv build/lowest
	$(BIN)/python .ci/lowest_versions.py > build/lowest.txt
	build/lowest/bin/pip install --quiet --constraint build/lowest.txt --editable ".[dev]"
	OMP_NUM_THREADS=1 build/lowest/bin/pytest -q -n 2 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(READY)
	PYTHONPATH=manual $(BIN)/zensical build --strict --clean
	$(BIN)/pytest -q tests/check_built_manual.py

serve-docs: $(READY)
	PYTHONPATH=manual $(BIN)/zensical serve

wheel-check: $(READY)
	PYTHON=$(PYTHON) .ci/check-install

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
