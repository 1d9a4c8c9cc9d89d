PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test coverage lint docs

demo: .venv/installed
	$(BIN)/bakeoff demo

test: .venv/installed-for-tests
	$(BIN)/pytest -n 2 -m "not slow"

# It only reports. Tracing slows the tests by a third, so `make test` is what judges them.
coverage: .venv/installed-for-tests
	-$(BIN)/pytest -q -n 2 -m "not slow" --cov --cov-report= --disable-warnings
	$(BIN)/coverage report

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/pyright --pythonpath $(BIN)/python

docs: .venv/installed-for-docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --doctree-dir build/doctrees docs site
	@echo "Open site/index.html"

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade "pip>=25.1"
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -c "import xgboost" 2>/dev/null || $(BIN)/python -m pip install --quiet --editable ".[xgboost-cpu]"
	touch $@

.venv/installed-for-tests: .venv/installed
	$(BIN)/python -m pip install --quiet --group test --group lint
	touch $@

.venv/installed-for-docs: .venv/installed
	$(BIN)/python -m pip install --quiet --group docs
	touch $@
