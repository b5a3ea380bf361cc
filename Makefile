PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs bench

demo: .venv/.installed
	$(BIN)/supervise round fixtures/round --baseline SUP --report-dir demo-reports --html

# Many tests wait for a server or a terminal, so three processes pay even on two cores.
# Where PYTHONDONTWRITEBYTECODE is set, as in many containers, each command that a test starts would compile anew.
test: .venv/.installed-test
	$(BIN)/python -m compileall -q supervise supervise/readers/
	$(BIN)/pytest --numprocesses 3 --dist worksteal

lint: .venv/.installed-test .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

docs: .venv/.installed
	$(BIN)/python docs/generate.py

# An editable install starts more slowly than a user's, so the benchmarks get one of their own.
bench:
	$(PYTHON) -m venv .tools/bench
	.tools/bench/bin/pip install --quiet '.[cluster]'
	PATH="$(CURDIR)/.tools/bin:$$PATH" .tools/bench/bin/python benchmarks/run.py $(ONLY)

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-%: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
