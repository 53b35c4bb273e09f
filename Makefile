VERSION := 0.1.0
# `make ARCH=aarch64` builds for arm64 on another architecture, into build/aarch64.
NATIVE_ARCH := $(shell uname -m)
ARCH := $(NATIVE_ARCH)
DEBIAN_ARCH_x86_64 := amd64
DEBIAN_ARCH_aarch64 := arm64
KERNEL_ARCH_x86_64 := x86
KERNEL_ARCH_aarch64 := arm64
ifndef KERNEL_ARCH_$(ARCH)
$(error Sidelight builds for x86_64 and aarch64, not for $(ARCH))
endif

PKG_CONFIG := pkg-config
STRIP := strip
SYSROOT :=
ifneq ($(ARCH),$(NATIVE_ARCH))
include packaging/cross.mk
endif

BUILD ?= build
# The BPF objects and their skeletons. The instrumented builds of the tests share those of the plain one.
GENERATED ?= $(BUILD)
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
CFLAGS ?= -O2 -g -flto=auto
JOBS ?= $(shell nproc)
LIBRARIES := glib-2.0 json-c sqlite3 libzstd libbpf libnats libpsl libcap libseccomp libsystemd zlib libgit2
# Loaded only when it is needed: see userspace/model/http.c.
LOADED_LIBRARIES := libcurl

# Set at first use, so that pkg-config is asked only after its packages have been installed.
# -fsigned-char gives arm64 the `char` of x86-64, which the parsers are fuzzed with.
# -fno-plt saves a jump in each call to a library, since all are bound at the start anyway.
WARNINGS := -Wall -Wextra -Wshadow -Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)
COMPILE_FLAGS = $(eval COMPILE_FLAGS := $(FRESH_FLAGS))$(COMPILE_FLAGS)
FRESH_FLAGS = -std=gnu17 -fsigned-char -fno-plt -D_GNU_SOURCE -DSIDELIGHT_VERSION='"$(VERSION)"' -I. -isystem $(GENERATED) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) $(LOADED_LIBRARIES))) $(WARNINGS)
LINK_FLAGS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -lm
LINK_PROGRAM = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,-z,relro,-z,now
HARDENING := -fstack-protector-strong -D_FORTIFY_SOURCE=2
BPF_FLAGS = -target bpf -mcpu=v3 -O2 -g -D__TARGET_ARCH_$(KERNEL_ARCH_$(ARCH)) \
	-I$(SYSROOT)/usr/include/$(ARCH)-linux-gnu $(WARNINGS)

SOURCES := $(sort $(shell find correlator userspace -name '*.c' -not -path 'userspace/hook/*'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)

.PHONY: all programs demo clean
.DELETE_ON_ERROR:
.DEFAULT_GOAL := all

all: $(SYSROOT_STAMP)
	@scripts/need-packages build
	@$(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS)) programs

programs: $(BUILD)/sidelight $(BUILD)/sidelight-hook
	@:

$(BUILD)/sidelight: $(OBJECTS)
	@echo "  LD  $@"
	@$(LINK_PROGRAM) -o $@ $^ $(LINK_FLAGS)

# Static, because it starts twice for each tool call, and must run inside any container.
$(BUILD)/sidelight-hook: userspace/hook/main.c $(wildcard userspace/hook/*.h)
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) -std=gnu17 -D_GNU_SOURCE -I. $(WARNINGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -static -o $@ $<

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) $(COMPILE_FLAGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The second object is for Linux 6.1: see bpf/load.bpf.h.
SKELETONS := $(GENERATED)/sensor.skel.h $(GENERATED)/sensor_6_1.skel.h
$(GENERATED)/sensor_6_1.bpf.o: BPF_VARIANT := -DWITHOUT_CASTS
$(SKELETONS:.skel.h=.bpf.o): $(wildcard bpf/*)
	@mkdir -p $(@D)
	@echo "  BPF $@"
	@$(CLANG) $(BPF_FLAGS) $(BPF_VARIANT) -fdebug-prefix-map=$(CURDIR)=. -c -o $@.full bpf/sensor.bpf.c
	@$(BPFTOOL) gen object $@ $@.full

$(SKELETONS): $(GENERATED)/%.skel.h: $(GENERATED)/%.bpf.o
	@$(BPFTOOL) gen skeleton $< name $*_bpf > $@

# What the compiler's own lists of dependencies miss: the skeleton, and embedded files.
$(filter $(BUILD)/userspace/sensor/%,$(OBJECTS)): $(SKELETONS)
$(BUILD)/correlator/policy/policy.o: $(wildcard correlator/policy/*.policy correlator/policy/programs/*.policy)
$(BUILD)/correlator/policy/verbs.o: correlator/policy/verbs.txt
$(BUILD)/correlator/base/shapes.o: correlator/base/credentials.txt
$(BUILD)/correlator/text/lexicon.o: correlator/text/words.txt
$(BUILD)/correlator/text/request/vocabulary.o: correlator/text/request/vocabulary.txt
$(BUILD)/userspace/harness/adapters/opencode.o: userspace/harness/adapters/opencode_plugin.js
$(BUILD)/userspace/report/page/page.o: $(wildcard $(addprefix userspace/report/page/*.,html css js))
$(BUILD)/userspace/store/database.o: $(wildcard userspace/store/*.sql)

demo:
	@scripts/need-packages build demo
	@$(MAKE) --no-print-directory -s -j$(JOBS) programs
	@tests/rig/sandbox python3 demo/demo.py

include packaging/packaging.mk tests/tests.mk tests/lint.mk

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d)
