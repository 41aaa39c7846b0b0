PYTHON ?= python3
NEWER_PYTHON ?= >=3.12,<3.15
UV := .venv/bin/uv
INSTALL := $(UV) pip install --quiet --python .venv/bin/python --compile-bytecode -c constraints.txt
FOR_QUICK_TESTS := elo-mmr-py fastparquet h5py hypothesis ipykernel joblib openpyxl openskill \
	pint playwright polars pytest pytest-xdist scikit-learn setuptools simpy xarray

.PHONY: run test test-slow test-libraries test-newer test-lowest firefox lint bench keys constraints
.DELETE_ON_ERROR:

run: .venv
	.venv/bin/triptych run $(ARGS)

# All but the tests marked slow, which start Ray, a browser or many processes, or search at length.
test: .venv
	.venv/bin/pytest -n 2 --dist loadfile -m "not slow and not libraries" $(ARGS)

# Three at a time fill two cores, as many tests wait. In name order the longest files start early.
test-slow: .venv
	.venv/bin/pytest -n 3 --dist loadfile --no-loadscope-reorder -m "slow and not libraries" $(ARGS)

# Other people's libraries, alone in plain Python and then in a sweep.
test-libraries: .venv-libraries/installed .venv-others/installed
	.venv-libraries/bin/pytest -n 2 -m libraries $(ARGS)

# From 3.12, Python tells in another way which functions ran.
test-newer: .venv-newer/installed
	.venv-newer/bin/pytest -n 2 --dist loadfile -m "not slow and not libraries" \
		tests/runtime tests/tracking/test_functions_that_ran.py tests/tracking/test_programs.py \
		tests/programs/test_scripts.py $(ARGS)

# The quick tests, the tour and Ray's guard, on Python 3.10 with every dependency at its floor.
test-lowest: .venv-lowest/installed
	.venv-lowest/bin/pytest -n 2 --dist loadfile -m "lowest or not (slow or libraries)" $(ARGS)

# Without a display, even a hidden Firefox has no WebGL.
firefox: .venv
	TRIPTYCH_TEST_BROWSER=firefox xvfb-run -a .venv/bin/pytest tests/pages $(ARGS)

# import-linter cannot follow an editable install of three folders, so it reads a plain one.
lint: .venv
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	rm -rf build
	$(INSTALL) --no-deps --no-cache --no-build-isolation --target build/plain .
	PYTHONPATH=build/plain .venv/bin/lint-imports --no-cache

bench: .venv-libraries/installed
	.venv-libraries/bin/python -m tests.benchmarks $(ARGS)

keys: .venv
	.venv/bin/python -m tests.release.keys_page > docs/keys.md

.venv: .venv/installed ;

.venv/installed: pyproject.toml constraints.txt
	test -x $(UV) || { $(PYTHON) -m venv .venv && .venv/bin/pip install --quiet -c constraints.txt uv; }
	$(INSTALL) -e '.[dev]'
	.venv/bin/python -m compileall -q lib jobs
	touch $@

# pip finds torch's build for the CPU where one is on offer, which is several GB smaller.
.venv-libraries/installed: .venv/installed
	$(PYTHON) -m venv .venv-libraries
	.venv-libraries/bin/pip install --quiet -c constraints.txt torch
	$(subst .venv/bin/python,.venv-libraries/bin/python,$(INSTALL)) -e '.[dev,libraries]'
	touch $@

.venv-newer/installed: .venv/installed
	$(UV) venv --quiet --clear --python '$(NEWER_PYTHON)' .venv-newer
	$(subst .venv/bin/python,.venv-newer/bin/python,$(INSTALL)) -e . hypothesis polars pytest pytest-xdist
	touch $@

.venv-lowest/installed: .venv/installed
	$(UV) venv --quiet --clear --python 3.10 .venv-lowest
	$(UV) pip compile --quiet --python .venv-lowest --resolution lowest-direct --extra solvers \
		pyproject.toml -o .venv-lowest/floors.txt
	$(UV) pip install --quiet --python .venv-lowest --compile-bytecode -c .venv-lowest/floors.txt \
		-e '.[solvers]' $(FOR_QUICK_TESTS)
	touch $@

# Two Pythons that have neither Triptych nor Arrow, for `python=`.
.venv-others/installed: .venv/installed
	$(UV) venv --quiet --clear --python 3.10 .venv-others/old
	$(UV) pip install --quiet --python .venv-others/old --compile-bytecode 'numpy==1.26.*' 'pandas==2.2.*'
	$(UV) venv --quiet --clear --python 3.13 .venv-others/new
	$(UV) pip install --quiet --python .venv-others/new --compile-bytecode numpy pandas
	touch $@

constraints:
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras pyproject.toml -o constraints.txt
