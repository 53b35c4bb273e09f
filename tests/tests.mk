# Tests and benchmarks. The Makefile includes this.

SANITIZED := BUILD=$(BUILD)/sanitized GENERATED=$(GENERATED) HARDENING= WERROR=-Werror \
	CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer'
UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))
QUIETLY := --no-print-directory -s -j$(JOBS)
PYTHON := PYTHONPATH=tests PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3
RUNNER := $(PYTHON) -m rig.runner --sandbox
ONLY_SOME = $(addprefix -k ,$(ONLY))

.PHONY: check test guest-programs compare-shell test-unit test-fuzz test-without-root test-live test-tools test-vm \
	test-clients test-clients-vm test-product bench bench-vm coverage

check:
	@scripts/need-packages build test lint
	@$(MAKE) --no-print-directory lint-changed test-unit

# A guest uses one core, so it runs beside the tests that need no root.
test:
	@scripts/need-packages build demo test
	@$(MAKE) $(QUIETLY) $(LIVE_TOOLS)
	@$(MAKE) --no-print-directory -j2 test-vm GUESTS='--guests first' test-without-root
	@$(MAKE) --no-print-directory test-live

test-without-root:
	@$(MAKE) --no-print-directory -j1 test-unit test-fuzz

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
	G_SLICE=always-malloc G_DEBUG=fatal-criticals $(PYTHON) -m rig.runner cli --jobs $(JOBS) $(ONLY_SOME)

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

$(BUILD)/false-worker: $(addprefix $(BUILD)/,tests/live/false_worker.o userspace/monitor/link.o userspace/monitor/protocol.o \
	    userspace/probe/descriptor_passing.o) \
	    $(filter $(BUILD)/correlator/base/%,$(OBJECTS))
	$(CC) $(CFLAGS) -o $@ $^ $(LINK_FLAGS)

-include $(BUILD)/tests/live/false_worker.d

guest-programs: programs $(BUILD)/clocks.so $(BUILD)/probe $(BUILD)/false-worker

LIVE_TOOLS := guest-programs $(BUILD)/sshd/usr/sbin/sshd

test-live:
	@$(MAKE) $(QUIETLY) $(LIVE_TOOLS)
	$(RUNNER) live --jobs $(JOBS) $(ONLY_SOME)

test-tools: $(BUILD)/tools/package.json
	@scripts/need-packages build demo test tools
	@$(MAKE) $(QUIETLY) $(LIVE_TOOLS)
	$(RUNNER) tools --jobs $(JOBS) $(ONLY_SOME)

# GUESTS holds options of vmtest/run.py, such as "--guests all".
test-vm:
	@$(MAKE) $(QUIETLY) $(LIVE_TOOLS)
	$(PYTHON) vmtest/run.py $(GUESTS) $(ONLY_SOME)

$(BUILD)/clients/package.json $(BUILD)/tools/package.json: $(BUILD)/%: tests/%
	@command -v npm >/dev/null || { echo "These tests need Node.js 20 or later, with npm." >&2; exit 2; }
	mkdir -p $(@D) && cp $< $@
	npm install --prefix $(@D) --ignore-scripts --no-package-lock --no-audit --no-fund

test-clients: $(BUILD)/clients/package.json
	@scripts/need-packages build demo test
	@$(MAKE) $(QUIETLY) programs
	$(RUNNER) clients $(ONLY_SOME)

test-clients-vm: $(BUILD)/clients/package.json
	@scripts/need-packages build demo test
	@$(MAKE) $(QUIETLY) $(LIVE_TOOLS)
	$(PYTHON) vmtest/run.py --kernel 6.12 --backend lsm --suite client

# The servers and sudo are unpacked and not installed, so that this machine stays as it is.
$(BUILD)/product/package.json: tests/product/package.json tests/tests.mk
	mkdir -p $(@D)
	cd $(@D) && apt-get download -qq -o APT::Sandbox::User=root nats-server prometheus prometheus-node-exporter sudo && \
	    for package in *.deb; do dpkg-deb -x $$package . && rm $$package; done
	cp $< $@
	npm install --prefix $(@D) --ignore-scripts --no-package-lock --no-audit --no-fund

$(BUILD)/actionlint:
	@command -v actionlint >/dev/null || command -v micromamba >/dev/null || \
	    { echo "Checking the GitHub Action needs actionlint, or micromamba to fetch it." >&2; exit 2; }
	command -v actionlint >/dev/null || micromamba create -y -q -p $(abspath $@)-prefix -c conda-forge actionlint
	cp "$$(command -v actionlint || echo $@-prefix/bin/actionlint)" $@

$(BUILD)/kubernetes/bin/kube-apiserver:
	@command -v micromamba >/dev/null || \
	    { echo "Checking the DaemonSet needs micromamba, to fetch an API server." >&2; exit 2; }
	micromamba create -y -q -p $(abspath $(BUILD)/kubernetes) -c conda-forge kubernetes-server kubernetes-client etcd

test-product: $(BUILD)/clients/package.json
	@scripts/need-packages build demo test deb product
	@$(MAKE) $(QUIETLY) programs $(BUILD)/product/package.json $(BUILD)/actionlint $(BUILD)/kubernetes/bin/kube-apiserver
	@$(MAKE) $(QUIETLY) dist
	@$(MAKE) --no-print-directory deb >$(BUILD)/deb.log 2>&1 || { cat $(BUILD)/deb.log; exit 1; }
	$(RUNNER) product $(ONLY_SOME)

FUZZ_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/fuzz/*.c))
-include $(FUZZ_OBJECTS:.o=.d)

$(BUILD)/fuzz: $(FUZZ_OBJECTS) $(filter-out %/cli/main.o,$(OBJECTS))
	$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(LINK_FLAGS)

# `make fuzz` is the long run. It takes FUZZ_SECONDS for each target, ONLY to choose targets, and FUZZ_SEED.
FUZZ_RUNS ?= 3000
FUZZ_SECONDS ?= 300
test-fuzz: FUZZ_OPTIONS = --runs $(FUZZ_RUNS)
fuzz: FUZZ_OPTIONS = --seconds $(FUZZ_SECONDS) $(FUZZ_SEED:%=--seed %) $(ONLY:%=--target %)
.PHONY: fuzz
fuzz test-fuzz:
	@$(MAKE) $(QUIETLY) BUILD=$(BUILD)/fuzzed GENERATED=$(GENERATED) CC=$(CLANG) HARDENING= WARNINGS=-w \
	    CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all' $(BUILD)/fuzzed/fuzz
	$(PYTHON) tests/fuzz/run.py $(BUILD)/fuzzed/fuzz $(FUZZ_OPTIONS)

bench:
	@scripts/need-packages build demo bench
	@$(MAKE) $(QUIETLY) programs $(BUILD)/load $(BUILD)/product/package.json
	tests/rig/sandbox env ROUNDS=$(or $(ROUNDS),41) TOOLS=$(TOOLS) python3 -u tests/bench/bench.py $(ONLY)

$(BUILD)/auditd/sbin/auditd:
	mkdir -p $(BUILD)/auditd
	cd $(BUILD)/auditd && apt-get download -qq -o APT::Sandbox::User=root auditd libauparse0 && \
	    for package in *.deb; do dpkg-deb -x $$package . && rm $$package; done
	touch $@

bench-vm:
	@scripts/need-packages build demo test bench
	@$(MAKE) $(QUIETLY) $(LIVE_TOOLS) $(BUILD)/auditd/sbin/auditd
	$(PYTHON) vmtest/run.py --kernel 6.12 --backend lsm --suite bench

# Counters that are mapped to a file also count in the worker, which may open none.
COVERED := $(BUILD)/covered
COVERAGE_FLAGS := -O0 -g -fprofile-instr-generate -fcoverage-mapping -mllvm -runtime-counter-relocation
coverage: export SIDELIGHT_BUILD = $(COVERED)
coverage: export LLVM_PROFILE_FILE = $(CURDIR)/$(COVERED)/profiles/%c%m.profraw
coverage:
	@scripts/need-packages build demo test coverage
	@$(MAKE) $(QUIETLY) $(LIVE_TOOLS)
	@mkdir -p $(COVERED) && cp -a $(addprefix $(BUILD)/,sidelight-hook probe false-worker clocks.so sshd) $(COVERED)
	@$(MAKE) $(QUIETLY) BUILD=$(COVERED) GENERATED=$(GENERATED) CC=$(CLANG) HARDENING= WARNINGS=-w \
	    CFLAGS='$(COVERAGE_FLAGS)' $(addprefix $(COVERED)/,unit sidelight list-commands)
	@rm -rf $(COVERED)/profiles && mkdir -m 777 $(COVERED)/profiles
	$(COVERED)/unit $(ONLY:%='*%*') >/dev/null
	$(PYTHON) -m rig.runner cli --jobs $(JOBS) $(ONLY_SOME)
	LLVM_PROFILE_FILE=/run/checkout/$(COVERED)/profiles/%c%m.profraw $(RUNNER) live --jobs $(JOBS) $(ONLY_SOME)
	@llvm-profdata merge -o $(COVERED)/all.profdata $(COVERED)/profiles/*.profraw
	@llvm-cov show $(COVERAGE_OPTIONS) --format=html --output-dir=$(BUILD)/coverage correlator userspace
	@llvm-cov report $(COVERAGE_OPTIONS) correlator userspace | sed -n '1p;$$p' | tr -s ' '
	@echo "Each file's lines are in $(BUILD)/coverage/index.html"
COVERAGE_OPTIONS = --instr-profile=$(COVERED)/all.profdata $(COVERED)/sidelight

-include $(UNIT_OBJECTS:.o=.d)
