# PyMC 6 needs Python 3.12. Take the first one that is new enough, or set PYTHON yourself.
PYENV_ROOT ?= $(HOME)/.pyenv
CANDIDATES = python3.13 python3.12 python3 python3.14 \
	$(foreach minor,13 12 14,$(wildcard $(PYENV_ROOT)/versions/3.$(minor).*/bin/python3))
PYTHON ?= $(shell for python in $(CANDIDATES); do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 12))' 2>/dev/null \
	&& echo $$python && break; done)
NEW_VENV = $(or $(PYTHON),$(error Python 3.12 or later was not found: set PYTHON to one)) -m venv

.PHONY: demo test lint docs bench

demo: .venv/installed
	mkdir -p out
	.venv/bin/python benchmarks/fmri.py out/fmri.csv
	.venv/bin/pgnet fit out/fmri.csv --time scan --ignore WM,Vent,Brain --out out/demo

# The workers fill the cores, so BLAS threads would only be in their way.
test: .venv/installed
	OPENBLAS_NUM_THREADS=1 .venv/bin/pytest -n auto --dist worksteal

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

docs: .venv/installed
	.venv/bin/mkdocs build --quiet --strict --site-dir out/manual

# DATA is the folder of public data sets; ONLY picks one section. See docs/benchmarks.md.
bench: .venv/installed .venv-peers/installed
	.venv/bin/python benchmarks/run.py $(ONLY) --peers .venv-peers/bin/python $(if $(DATA),--data $(DATA))

.venv/installed: pyproject.toml constraints.txt
	test -x .venv/bin/python || $(NEW_VENV) .venv
	.venv/bin/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@

.venv-peers/installed: benchmarks/peers.txt
	test -x .venv-peers/bin/python || $(NEW_VENV) .venv-peers
	.venv-peers/bin/python -m pip install --quiet -r $<
	touch $@
