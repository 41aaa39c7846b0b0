PYTHON ?= python3
UV := .venv/bin/uv
INSTALL := $(UV) pip install --quiet --python .venv/bin/python --compile-bytecode -c constraints.txt

.PHONY: run test test-slow firefox lint bench keys constraints
.DELETE_ON_ERROR:

run: .venv
	.venv/bin/triptych run $(ARGS)

# All but the tests marked slow, which start Ray, a browser or many processes, or search at length.
test: .venv
	.venv/bin/pytest -n 2 --dist loadfile -m "not slow" $(ARGS)

# Three at a time fill two cores, as many tests wait. In name order the longest files start early.
test-slow: .venv
	.venv/bin/pytest -n 3 --dist loadfile --no-loadscope-reorder -m slow $(ARGS)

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

bench: .venv
	.venv/bin/python -m tests.benchmarks $(ARGS)

keys: .venv
	.venv/bin/python -m tests.release.keys_page > docs/keys.md

.venv: .venv/installed ;

.venv/installed: pyproject.toml constraints.txt
	test -x $(UV) || { $(PYTHON) -m venv .venv && .venv/bin/pip install --quiet -c constraints.txt uv; }
	$(INSTALL) -e '.[dev]'
	.venv/bin/python -m compileall -q lib jobs
	touch $@

constraints:
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra dev pyproject.toml -o constraints.txt
