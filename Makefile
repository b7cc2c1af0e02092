PYTHON ?= python3
BIN := .venv/bin
# For test-oldest: the readers of farms and logs, and missions of each kind
TESTS ?= $(shell grep -lE 'farm_files|osm_files|farm\.readers' test/test_*.py) \
	test/test_logs.py test/test_missions.py test/test_model_client.py

.PHONY: setup setup-test gazebo demo lint warm-up test test-release test-oldest bench clean

setup:
	@$(PYTHON) tools/setup_venv.py

setup-test:
	@$(PYTHON) tools/setup_venv.py --test

gazebo:
	@command -v micromamba >/dev/null || { echo "Gazebo is installed with micromamba, which is not on the PATH."; exit 1; }
	micromamba create --yes --prefix "$(CURDIR)/.gazebo" --override-channels --channel conda-forge \
		python=3.11 gz-sim=10.1.0 gz-sim-python=10.1.0 gz-transport-python=15.0.2 gz-msgs-python=12.0.1 \
		gz-math-python=9.0.0 sdformat-python=16.0.1 libgz-physics=9.1.0 dartsim-cpp=6.16.7

demo:
	@$(PYTHON) tools/setup_venv.py --demo
	@if [ -d .venv/share/acres_msgs ]; then set -x; $(BIN)/acres launch scouting fields:=F53,F34 out:=out/demo; \
	else set -x; $(BIN)/acres run scouting --fields F53,F34 --out out/demo; fi

lint: setup-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

warm-up: setup-test
	$(BIN)/python test/warm_up.py

test:
	@$(MAKE) --no-print-directory -j2 lint warm-up
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder -m 'not release and not real_time'

test-release: warm-up
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder -m 'release and not real_time'
	$(BIN)/pytest -m real_time

test-oldest:
	@$(PYTHON) tools/setup_venv.py --oldest
	ACRES_TEST_CACHE=$(CURDIR)/.venv-oldest/cache .venv-oldest/bin/pytest $(TESTS)

bench:
	@$(PYTHON) tools/setup_venv.py --test --bench
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/scaling.py
	$(if $(OTHER),$(BIN)/python benchmarks/side_by_side.py $(OTHER))
	$(BIN)/python benchmarks/tracking.py
	$(BIN)/python benchmarks/precise.py
	$(BIN)/python benchmarks/solvers.py $(GTSP)
	$(BIN)/python benchmarks/environments.py
	$(BIN)/python benchmarks/farms.py
	$(BIN)/python benchmarks/endurance.py
	$(BIN)/python benchmarks/estimator.py $(DRIVE)
	$(BIN)/python benchmarks/resume.py
	$(BIN)/python benchmarks/vehicles.py $(or $(FARM),demo)
	$(BIN)/python benchmarks/hills.py plans $(if $(SHARED),scout harvest build --shared $(SHARED))
	$(BIN)/python benchmarks/fleet.py time steps missions breakdowns $(if $(FARM),--acre $(FARM))
	$(BIN)/python benchmarks/carts.py large
	$(BIN)/python benchmarks/bales.py
	$(BIN)/python benchmarks/python_api.py
	$(BIN)/python benchmarks/points.py $(or $(FARM),demo)
	$(BIN)/python benchmarks/points.py $(or $(FARM),demo) --points 8 --fields 3 --brute-force
	$(if $(shell command -v chromium),$(BIN)/python benchmarks/report.py)
	$(if $(FIELDS),$(BIN)/python benchmarks/export_fidelity.py rows $(FIELDS)/nl_field_1?.wkt)
	$(if $(FIELDS),$(BIN)/python benchmarks/carts.py seeded --fields $(FIELDS))
	$(if $(wildcard .gazebo),$(BIN)/python benchmarks/gazebo.py)
	$(if $(FIELDS),$(BIN)/python benchmarks/harvest_fields.py $(FIELDS) harvest_fields.png)
	$(if $(OPERATORS),$(BIN)/python benchmarks/operators.py $(OPERATORS))

clean:
	rm -rf .venv .venv-oldest build install log *.egg-info
