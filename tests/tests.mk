# Tests, benchmarks and linters. The Makefile includes this.

SANITIZED := BUILD=$(BUILD)/sanitized HARDENING= WERROR=-Werror \
	CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer'
UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))
QUIETLY := --no-print-directory -s -j$(JOBS)
PYTHON := PYTHONPATH=tests PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3
BLACK := $(PYTHON) -m black --quiet --line-length 120 --skip-magic-trailing-comma demo examples scripts tests vmtest
RUNNER := tests/rig/sandbox python3 -m rig.runner
ONLY_SOME = $(addprefix -k ,$(ONLY))

C_FILES = $(shell find bpf correlator packaging userspace tests -name '*.[ch]')
SCRIPTS = .ci/run packaging/*install packaging/archive/bundle-libraries packaging/man-pages packaging/completion.bash packaging/github-action debian/sidelight.p* scripts/*-packages tests/rig/sandbox vmtest/*init

.PHONY: guest-programs compare-shell test test-product test-unit test-fuzz test-live test-tools test-vm test-clients test-clients-vm bench bench-vm lint tidy format

test:
	@scripts/need-packages build demo test
	@$(MAKE) --no-print-directory test-unit test-fuzz test-live test-vm

$(BUILD)/unit: $(UNIT_OBJECTS) $(filter-out %/cli/main.o,$(OBJECTS))
	$(CC) $(CFLAGS) -o $@ $^ $(LINK_FLAGS) -lcmocka

$(BUILD)/list-commands: $(BUILD)/tests/shell/list_commands.o $(filter $(BUILD)/correlator/%,$(OBJECTS))
	$(CC) $(CFLAGS) -o $@ $^ $(LINK_FLAGS)

compare-shell:
	@scripts/need-packages build test
	@$(MAKE) $(QUIETLY) $(BUILD)/list-commands
	$(PYTHON) tests/shell/compare.py $(BUILD)/list-commands $(LOGS)

test-unit:
	@$(MAKE) $(QUIETLY) $(SANITIZED) $(addprefix $(BUILD)/sanitized/,unit sidelight list-commands)
	G_SLICE=always-malloc G_DEBUG=fatal-criticals $(BUILD)/sanitized/unit $(ONLY:%='*%*')
	G_SLICE=always-malloc G_DEBUG=fatal-criticals $(PYTHON) -m rig.runner cli $(ONLY_SOME)

$(BUILD)/probe: tests/live/probe.c
	$(CC) -D_GNU_SOURCE $(WARNINGS) -O1 -o $@ $< -pthread

# Unpacked and not installed, because installing it would start a server on this machine.
$(BUILD)/sshd/usr/sbin/sshd:
	rm -rf $(BUILD)/sshd && mkdir -p $(BUILD)/sshd
	cd $(BUILD)/sshd && get='apt-get download -qq -o APT::Sandbox::User=root openssh-server libwrap0' && \
	    { $$get || { apt-get update -qq && $$get; }; } && \
	    for package in *.deb; do dpkg-deb -x $$package . && rm $$package; done
	touch $@

$(BUILD)/clocks.so: tests/live/clocks.c
	$(CC) -D_GNU_SOURCE $(WARNINGS) -O1 -shared -fPIC -o $@ $<

$(BUILD)/load: tests/bench/load.c
	$(CC) -D_GNU_SOURCE $(WARNINGS) -O2 -o $@ $<

guest-programs: programs $(BUILD)/clocks.so $(BUILD)/probe

LIVE_TOOLS := guest-programs $(BUILD)/sshd/usr/sbin/sshd

# Only a kernel's refusal excuses the host. Any other failure to start is a failed test.
test-live:
	@$(MAKE) $(QUIETLY) $(LIVE_TOOLS)
	@if said=$$(tests/rig/sandbox $(BUILD)/sidelight run --store /tmp/probe.db -- true 2>&1) || \
	    ! echo "$$said" | grep -E 'kernel refuses|has no BTF|cgroup v2|needs root|unshare failed'; \
	then $(RUNNER) live $(ONLY_SOME); \
	else echo "This host can't load BPF, so the live scenarios run in the VMs alone."; fi

test-tools:
	@scripts/need-packages build demo test tools
	@$(MAKE) $(QUIETLY) $(LIVE_TOOLS)
	$(RUNNER) tools $(ONLY_SOME)

# GUESTS holds options of vmtest/run.py, such as --all.
test-vm:
	@$(MAKE) $(QUIETLY) $(LIVE_TOOLS)
	$(PYTHON) vmtest/run.py $(GUESTS) $(ONLY_SOME)

$(BUILD)/clients/package.json: tests/clients/package.json
	@command -v npm >/dev/null || { echo "The real clients need Node.js 20 or later, with npm." >&2; exit 2; }
	mkdir -p $(@D) && cp $< $@
	npm install --prefix $(@D) --ignore-scripts --no-package-lock --no-audit --no-fund

test-clients: $(BUILD)/clients/package.json
	@scripts/need-packages build demo test
	@$(MAKE) $(QUIETLY) programs
	$(RUNNER) clients $(ONLY_SOME)

test-clients-vm: $(BUILD)/clients/package.json
	@scripts/need-packages build demo test
	@$(MAKE) $(QUIETLY) $(LIVE_TOOLS)
	$(PYTHON) vmtest/run.py --kernel 6.12 --backend lsm -k client

# The servers are unpacked for the same reason as sshd.
$(BUILD)/product/package.json: tests/product/package.json
	mkdir -p $(@D)
	cd $(@D) && apt-get download -qq -o APT::Sandbox::User=root nats-server prometheus prometheus-node-exporter && \
	    for package in *.deb; do dpkg-deb -x $$package . && rm $$package; done
	cp $< $@
	npm install --prefix $(@D) --ignore-scripts --no-package-lock --no-audit --no-fund

$(BUILD)/actionlint:
	@command -v actionlint >/dev/null || command -v micromamba >/dev/null || \
	    { echo "Checking the GitHub Action needs actionlint, or micromamba to fetch it." >&2; exit 2; }
	command -v actionlint >/dev/null || micromamba create -y -q -p $(abspath $@)-prefix -c conda-forge actionlint
	cp "$$(command -v actionlint || echo $@-prefix/bin/actionlint)" $@

test-product: $(BUILD)/clients/package.json
	@scripts/need-packages build demo test deb product
	@$(MAKE) $(QUIETLY) programs $(BUILD)/product/package.json $(BUILD)/actionlint
	@$(MAKE) $(QUIETLY) dist
	@$(MAKE) --no-print-directory deb >$(BUILD)/deb.log 2>&1 || { cat $(BUILD)/deb.log; exit 1; }
	$(RUNNER) product $(ONLY_SOME)

$(BUILD)/fuzz: $(BUILD)/tests/fuzz/fuzz.o $(filter-out %/cli/main.o,$(OBJECTS))
	$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(LINK_FLAGS)

FUZZ_RUNS ?= 3000
test-fuzz:
	@$(MAKE) $(QUIETLY) BUILD=$(BUILD)/fuzzed CC=$(CLANG) HARDENING= WARNINGS=-w \
	    CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all' $(BUILD)/fuzzed/fuzz
	$(PYTHON) tests/fuzz/run.py $(BUILD)/fuzzed/fuzz $(FUZZ_RUNS)

bench:
	@scripts/need-packages build demo bench
	@$(MAKE) $(QUIETLY) programs $(BUILD)/load
	tests/rig/sandbox env ROUNDS=$(or $(ROUNDS),41) TOOLS=$(TOOLS) python3 -u tests/bench/bench.py $(ONLY)

$(BUILD)/auditd/sbin/auditd:
	mkdir -p $(BUILD)/auditd
	cd $(BUILD)/auditd && apt-get download -qq -o APT::Sandbox::User=root auditd libauparse0 && \
	    for package in *.deb; do dpkg-deb -x $$package . && rm $$package; done
	touch $@

bench-vm:
	@scripts/need-packages build demo test bench
	@$(MAKE) $(QUIETLY) $(LIVE_TOOLS) $(BUILD)/auditd/sbin/auditd
	$(PYTHON) vmtest/run.py --kernel 6.12 --backend lsm -k bench

lint:
	@scripts/need-packages build test lint
	@clang-format --dry-run --Werror $(C_FILES)
	$(PYTHON) scripts/check_includes.py
	shellcheck $(SCRIPTS)
	tsc --noEmit --allowJs --checkJs --strict --target es2020 userspace/report/page/*.js
	node --input-type=module --check <userspace/harness/adapters/opencode_plugin.js
	for script in examples/*.mjs tests/product/*.cjs; do node --check $$script || exit 1; done
	$(BLACK) --check
	$(PYTHON) -m flake8 demo examples scripts tests vmtest
	MYPYPATH=tests $(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy demo examples scripts vmtest tests/rig
	@$(MAKE) $(QUIETLY) WERROR=-Werror programs tidy

tidy: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter-out bpf/%,$(filter %.c,$(C_FILES))))

$(BUILD)/tidy/%.ok: %.c .clang-tidy $(SKELETONS)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(COMPILE_FLAGS) 2>/dev/null
	@touch $@

format:
	@clang-format -i $(C_FILES)
	@$(BLACK)

-include $(UNIT_OBJECTS:.o=.d)
