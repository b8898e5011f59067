PYTHON ?= python3
NEWEST_PYTHON ?= python3.15
BIN := .venv/bin

.PHONY: demo test test-newest lint doc package bench

demo: .venv/has-plot
	$(BIN)/python examples/demo.py

test: .venv/has-test
	$(BIN)/python -m pytest -n 2 --dist loadgroup

# The newest scikit-learn needs a newer Python than the oldest that we support.
test-newest: .venv-newest/has-test
	.venv-newest/bin/python -m pytest -n 2 tests/test_common.py tests/test_hosts.py

lint: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

doc: .venv/has-doc
	$(BIN)/python -m sphinx --quiet --fail-on-warning doc doc/_build

package: .venv/has-test
	rm -rf dist build
	$(BIN)/python -m build --quiet
	$(PYTHON) -m venv build/fresh
	build/fresh/bin/python -m pip install --quiet dist/*.whl
	build/fresh/bin/python -I tests/installed.py

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

.venv-newest/has-test: setup.cfg
	$(NEWEST_PYTHON) -m venv --clear .venv-newest
	.venv-newest/bin/python -m pip install --quiet --upgrade --editable ".[conformance]"
	touch $@
