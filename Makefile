PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint links

demo: .venv/installed
	$(BIN)/tellframe train experiment=demo data.root=runs/demo-data run_dir=runs/demo
	$(BIN)/tellframe detect runs/demo-data/partly-forged.mp4 --checkpoint runs/demo/checkpoints/best.ckpt --report runs/demo-report

test: .venv/installed
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/installed links
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The folders as they are installed, for mypy and editors.
links:
	rm -rf .links
	mkdir -p .links/tellframe
	cd .links/tellframe && ln -s ../../src/* ../../analysis ../../configs ../../datamodules ../../models .

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
