# Installing, the archive and the Debian package. The Makefile includes this.

# packaging/install and packaging/uninstall read these, and know their defaults.
export PREFIX SYSCONFDIR UNITDIR DESTDIR

TREE := $(BUILD)/tree
ARCHIVE := sidelight-$(VERSION)-linux-$(ARCH)
# The manual pages come from --help, so from programs that run on this machine.
NATIVE_BUILD := $(if $(SYSROOT),build,$(BUILD))

.PHONY: tree install uninstall dist deb

# All that is installed, laid out as it will be below PREFIX.
tree: all
	@$(if $(SYSROOT),$(MAKE) --no-print-directory ARCH=$(NATIVE_ARCH) BUILD=$(NATIVE_BUILD) all)
	@rm -rf $(TREE)
	@install -D -t $(TREE) packaging/install packaging/uninstall
	@install -D -t $(TREE)/bin $(BUILD)/sidelight $(BUILD)/sidelight-hook
	@install -D -m644 -t $(TREE)/lib/systemd/system packaging/*.service packaging/run-sidelight-bpf.mount
	@install -D -m644 packaging/sysusers.conf $(TREE)/lib/sysusers.d/sidelight.conf
	@install -D -m644 packaging/completion.bash $(TREE)/share/bash-completion/completions/sidelight
	@install -D -m644 -t $(TREE)/share/doc/sidelight README.md CONTRIBUTING.md SECURITY.md docs/*.md
	@install -D -m644 -t $(TREE)/share/doc/sidelight/examples examples/* packaging/daemonset.yaml
	@install -D -m644 -t $(TREE)/share/sidelight correlator/policy/default.policy packaging/policy
	@install -d $(TREE)/share/man/man1
	@packaging/man-pages $(NATIVE_BUILD) $(TREE)/share/man/man1

# Root's copy of the tree would stand in the way of the user's next build.
install: tree
	$(TREE)/install
	@rm -rf $(TREE)

uninstall:
	packaging/uninstall

# No C library, and no loop turned into a call of one.
$(BUILD)/launcher: packaging/archive/launcher.c
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) -std=gnu17 -D_GNU_SOURCE $(WARNINGS) -O2 -ffreestanding -fno-stack-protector -nostdlib -static-pie -fPIE -s -o $@ $<

# Linking these in saves more time at each start than the launcher takes.
LINKED_IN := json-c sqlite3 zstd
$(BUILD)/sidelight-archived: $(BUILD)/sidelight
	@echo "  LD  $@"
	@$(LINK_PROGRAM) -o $@ $(OBJECTS) $(LINKED_IN:%=-l:lib%.a) $(filter-out $(LINKED_IN:%=-l%),$(LINK_FLAGS))

dist: tree
	@$(MAKE) --no-print-directory -s $(BUILD)/launcher $(BUILD)/sidelight-archived
	@echo "  TAR build/$(ARCHIVE).tar.gz"
	@install -D -m644 $(BUILD)/sidelight-archived $(TREE)/lib/sidelight/sidelight
	@$(STRIP) --strip-debug $(TREE)/lib/sidelight/sidelight $(TREE)/bin/sidelight-hook
	@install $(BUILD)/launcher $(TREE)/bin/sidelight
	@packaging/archive/bundle-libraries $(or $(SYSROOT),/) $(ARCH) $(TREE) $(LINKED_IN)
	@install -m644 -t $(TREE)/share/doc/sidelight/licences LICENSE debian/copyright
	@tar --create --gzip --file build/$(ARCHIVE).tar.gz --sort=name --owner=0 --group=0 --mode=u+w,go-w,a+rX \
	    --directory $(BUILD) --transform 's|^tree|$(ARCHIVE)|' tree
	@rm -rf $(TREE)

deb:
	@scripts/need-packages build deb
	env -u MAKEFLAGS -u MAKELEVEL DEB_RULES_REQUIRES_ROOT=no debian/rules clean binary
	env -u MAKEFLAGS debian/rules clean
