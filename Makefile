# make train [DATA=clips.csv] [RECIPE=paper] [METHOD=trumann] [WEIGHTS=alexnet.pth] [OPTIONS='--seed 1']
PYTHON ?= python3
VENV ?= .venv
OUT ?= runs
BIN = $(VENV)/bin
DEMO = data/demo/manifest.csv

# Recipes read users' values from the environment, so that no name is ever taken for shell code.
export DATA RECIPE METHOD WEIGHTS OUT
SETTINGS = $${RECIPE:+--recipe "$$RECIPE"} $${WEIGHTS:+--weights "$$WEIGHTS"} $(OPTIONS)
# A variable of the same name in the user's own environment is not meant for this file.
$(foreach name,DATA RECIPE METHOD WEIGHTS,$(if $(filter environment,$(origin $(name))),$(eval $(name) :=)))

.PHONY: install train reproduce test lint bench lock

install: $(VENV)/.installed

ifeq ($(strip $(DATA)),)
train: install $(DEMO)
	@$(BIN)/venue run $(DEMO) -o "$$OUT" --recipe classic $${METHOD:+--method "$$METHOD"} $(SETTINGS)
	@echo "This is a demo on generated clips. For your own, run: make train DATA=clips.csv"
else
# Status 3 means that the run is done, and that some files could not be read.
train: install
	@$(BIN)/venue run -o "$$OUT" $${METHOD:+--method "$$METHOD"} $(SETTINGS) -- "$$DATA" || test $$? = 3
endif

reproduce: install
	@test -n "$$DATA" || { echo "Name the Vine file: make reproduce DATA=dataset.h5"; exit 2; }
	@$(BIN)/venue evaluate -o "$$OUT/reproduce" --folds 10 --published --ablate modalities $(SETTINGS) \
		--methods trumann,trumann-uniform,srmtl,regmvmt,regmvmt-plus,mvda-rmtl,majority -- "$$DATA"

test: $(VENV)/.developing
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(VENV)/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.developing
	$(BIN)/python -m experiments.bench

lock: $(VENV)/.developing
	$(BIN)/pip freeze --exclude-editable | grep -viE '^(nvidia-|cuda-|triton)' > requirements.lock

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet $(PIP_OPTIONS) --editable .
	@touch $@

$(VENV)/.developing: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet $(PIP_OPTIONS) --editable '.[dev,ray,ocr]'
	@touch $@ $(VENV)/.installed

$(DEMO): data/make_demo.py | $(VENV)/.installed
	$(BIN)/python data/make_demo.py $(@D)
