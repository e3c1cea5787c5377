PYTHON ?= python3
BIN := .venv/bin
MAIN_JOB := tests/browser/test_main_path.py tests/ui/test_authentication.py tests/test_docs.py tests/case \
	tests/analyses tests/cli tests/presentation tests/reading

.PHONY: run test test-quick test-lowest lint

run: .venv/installed
	$(BIN)/nonstd

test: .venv/installed-dev
	$(BIN)/pytest

# Without docstring examples and the tests marked slow, which include the browser tests.
test-quick: .venv/installed-dev
	$(BIN)/pytest tests -m "not slow"

# The main job, on the lowest version of each library that requirements.txt allows.
test-lowest: .venv-lowest/installed
	.venv-lowest/bin/pytest $(MAIN_JOB)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/ty check
	$(BIN)/lint-imports

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 15) else "nonstd needs Python 3.15 or later: make PYTHON=python3.15")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable .
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/pip install --requirement requirements-dev.txt
	touch $@

.venv-lowest/installed: requirements.txt requirements-dev.txt
	$(PYTHON) -m venv --clear .venv-lowest
	sed -e 's/,<.*//' -e 's/>=/==/' requirements.txt > .venv-lowest/floors.txt
	.venv-lowest/bin/pip install --requirement .venv-lowest/floors.txt --editable . \
		--requirement requirements-dev.txt
	touch $@
