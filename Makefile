# Where there is no uv, any Python installs one. uv then finds, or downloads, the Python of .python-version.
UV := $(or $(shell command -v uv),.uv/bin/uv)
BIN := .venv/bin

.PHONY: demo detector test lint docs links constraints

demo: .venv/installed
	$(BIN)/tellframe train experiment=demo data.root=runs/demo-data run_dir=runs/demo
	$(BIN)/tellframe detect runs/demo-data/partly-forged.mp4 --checkpoint runs/demo/checkpoints/best.ckpt --report runs/demo-report
	$(BIN)/python -c "from tellframe.datamodules.sets.example import write_examples; write_examples('runs/examples')"
	$(BIN)/tellframe detect runs/examples

# Trains the shipped detector again: make detector FACES=DIR VERSION=2
detector: .venv/installed
	$(BIN)/tellframe train experiment=shipped data.root="$(FACES)" run_dir="runs/shipped-$(VERSION)"
	$(BIN)/python -c "from tellframe.inference.shipped import pack; pack('runs/shipped-$(VERSION)/checkpoints/best.ckpt', '$(VERSION)')"

test: .venv/installed
	$(BIN)/pytest -n 3 --dist worksteal

lint: .venv/installed links
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	cd .links && ../$(BIN)/lint-imports ../pyproject.toml --no-logo --no-cache

# The site, in .site/html. A broken link fails it.
docs: .venv/installed links
	rm -rf .site
	mkdir -p .site/pages
	cp -R README.md CHANGELOG.md LICENSE docs .site/pages
	echo 'nav: [Home: README.md, Manual: docs, CHANGELOG.md]' > .site/pages/.nav.yml
	$(BIN)/zensical build --strict --clean

# The folders as they are installed, for mypy, the API reference and editors.
links:
	rm -rf .links
	mkdir -p .links/tellframe
	cd .links/tellframe && ln -s ../../src/* ../../analysis ../../configs ../../datamodules ../../models .

# The latest release of each library, as the versions that `make` and CI install.
constraints: | $(UV)
	$(UV) pip compile --quiet --upgrade --no-header --no-annotate --python $$(cat .python-version) \
		--extra dev pyproject.toml --output-file constraints.txt

.venv/installed: pyproject.toml constraints.txt .python-version | $(UV)
	.venv/bin/python --version 2>/dev/null | grep -qF " $$(cat .python-version)." || $(UV) venv --quiet --clear .venv
	$(UV) pip install --quiet --python .venv --constraint constraints.txt --editable '.[dev]'
	touch $@

.uv/bin/uv:
	python3 -m venv .uv
	.uv/bin/pip install --quiet uv
