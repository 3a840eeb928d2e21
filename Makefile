# Each target installs what it needs into .venv. To choose the interpreter: make demo PYTHON=...
VENV := .venv
BIN := $(VENV)/bin

# Without cached bytecode, every process spends most of its start-up on imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs
.NOTPARALLEL:

demo: $(VENV)/package.stamp
	$(BIN)/python scripts/demo.py

test: $(VENV)/test.stamp
	$(BIN)/python -m pytest -n 2

lint: $(VENV)/test.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

docs: $(VENV)/docs.stamp
	$(BIN)/sphinx-build --fail-on-warning --builder html docs docs/_build/html
	@echo "Open docs/_build/html/index.html"

$(VENV)/pyvenv.cfg:
	@python="$$(PYTHON='$(PYTHON)' sh scripts/find_python.sh)" && \
		echo "Creating $(VENV) with $$python" && "$$python" -m venv $(VENV)

$(VENV)/test.stamp: EXTRA := [test]
$(VENV)/docs.stamp: EXTRA := [docs]
$(VENV)/package.stamp $(VENV)/test.stamp $(VENV)/docs.stamp: pyproject.toml | $(VENV)/pyvenv.cfg
	@echo "Installing pymc_crf$(EXTRA) into $(VENV). The first time takes a few minutes."
	@test -e $(BIN)/pip3 || $(BIN)/python -m ensurepip  # an environment that uv made has no pip
	$(BIN)/python -m pip install --quiet --editable '.$(EXTRA)'
	@touch $@
