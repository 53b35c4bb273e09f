# Linters, formatters, and the compilation database for editors. The Makefile includes this.

.PHONY: lint lint-changed lint-files tidy format

SOURCE_FOLDERS := .ci .github bpf correlator debian demo examples packaging scripts tests userspace vmtest
# The files to lint. `make lint-changed` sets this.
LINTED = $(shell find $(SOURCE_FOLDERS) -type f -not -path 'debian/*/*')

C_FILES = $(filter %.c %.h,$(LINTED))
PYTHON_FILES = $(filter %.py,$(LINTED))
PAGE_SCRIPTS = $(wildcard userspace/report/page/*.js)
SHELL_SCRIPTS = $(filter .ci/run packaging/%install packaging/archive/bundle-libraries packaging/man-pages \
	packaging/completion.bash packaging/github-action debian/sidelight.p% scripts/%-packages tests/rig/sandbox \
	vmtest/%init,$(LINTED))
TYPED_FOLDERS := demo examples scripts vmtest tests/rig
# A header is analysed through the source file of the same name.
TIDIED = $(sort $(wildcard $(filter-out bpf/%,$(C_FILES:.h=.c))))
BLACK = $(PYTHON) -m black --quiet --line-length 120 --skip-magic-trailing-comma

# $(call on,FILES,COMMAND) runs the command on the files, unless there are none.
on = $(if $(strip $1),$2 $1)

lint:
	@scripts/need-packages build test lint
	@$(MAKE) $(QUIETLY) WERROR=-Werror programs lint-files

# What differs from the upstream branch, or from the last commit if there is none. BASE names another commit.
BASE = $(shell git merge-base HEAD '@{upstream}' 2>/dev/null || echo HEAD)
CHANGED = $(wildcard $(shell git diff --name-only $(BASE) && git ls-files --others --exclude-standard))
lint-changed:
	@$(MAKE) $(QUIETLY) LINTED='$(CHANGED)' lint-files

lint-files: tidy
	$(call on,$(C_FILES),clang-format --dry-run --Werror)
	$(PYTHON) scripts/check_includes.py
	$(call on,$(SHELL_SCRIPTS),shellcheck)
	$(if $(filter $(PAGE_SCRIPTS),$(LINTED)),tsc --noEmit --allowJs --checkJs --strict --target es2020 $(PAGE_SCRIPTS))
	$(foreach plugin,$(filter userspace/harness/%.js,$(LINTED)),node --input-type=module --check <$(plugin) &&) true
	$(foreach script,$(filter %.mjs %.cjs,$(LINTED)),node --check $(script) &&) true
	$(call on,$(PYTHON_FILES),$(BLACK) --check --diff)
	$(call on,$(PYTHON_FILES),$(PYTHON) -m flake8)
	$(if $(PYTHON_FILES),MYPYPATH=tests $(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy $(TYPED_FOLDERS))

tidy: $(TIDIED:%.c=$(BUILD)/tidy/%.ok)

$(BUILD)/tidy/%.ok: %.c .clang-tidy | $(SKELETONS)
	@mkdir -p $(@D)
	@$(CC) $(COMPILE_FLAGS) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@clang-tidy --quiet $< -- $(COMPILE_FLAGS) 2>/dev/null
	@touch $@

format:
	@clang-format -i $(C_FILES)
	@$(BLACK) $(PYTHON_FILES)

compile_commands.json: $(SKELETONS) FORCE
	@$(PYTHON) scripts/compile_commands.py $(TIDIED) -- $(CC) $(COMPILE_FLAGS) \
	    --next bpf/sensor.bpf.c -- $(CLANG) $(BPF_FLAGS) >$@
FORCE:

-include $(shell find $(BUILD)/tidy -name '*.d' 2>/dev/null)
