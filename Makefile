# Each target installs what it needs. PYTHON=/path/to/python selects the interpreter for a new .venv.
PYTHON_VERSION := $(shell cat .python-version)
VENV := .venv/.python-$(PYTHON_VERSION)
BIN := .venv/bin
# tests/conftest.py puts the slowest files first; pytest-xdist would reorder them by their number of tests.
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder
# The tests start hundreds of processes, each of which would otherwise compile viewsel again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-fast lint install opengl libraries furniture

demo: .venv/.has-core opengl
	$(BIN)/viewsel run $(ARGS)

test: install
	$(PYTEST) $(ARGS)

test-fast: install
	$(PYTEST) -m 'not slow' $(ARGS)

lint: .venv/.has-extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

install: .venv/.has-extras opengl libraries

furniture: furniture/copyright

furniture/copyright:
	sh scripts/furniture.sh furniture

$(VENV):
	sh scripts/create-venv.sh $(PYTHON_VERSION) $(PYTHON)
	@touch $@

.venv/.has-core: pyproject.toml $(VENV)
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.has-extras: .venv/.has-core
	$(BIN)/pip install --quiet --editable '.[cluster,dev,s3,train]'
	@touch $@

opengl: .venv/.has-core
	@$(BIN)/python -c 'import viewsel.render.gl.context as gl; gl.get_renderer_name(False)' 2>/dev/null || \
		sh scripts/system-packages.sh $$($(BIN)/python -c 'import viewsel.render.gl.context as gl; print(gl.SYSTEM_PACKAGES)')

libraries: .venv/.has-core
	@$(BIN)/python -c 'import open3d' 2>/dev/null || sh scripts/system-packages.sh \
		$$($(BIN)/python -c 'from viewsel.render.rays import SYSTEM_PACKAGES; print(SYSTEM_PACKAGES)')
