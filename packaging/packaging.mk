# Installing, and the Debian package. The Makefile includes this.

PREFIX ?= /usr/local
SYSCONFDIR ?= /etc
UNITDIR ?= $(PREFIX)/lib/systemd/system
SHARE = $(DESTDIR)$(PREFIX)/share

.PHONY: install deb

install: all
	install -D -t $(DESTDIR)$(PREFIX)/bin $(BUILD)/sidelight $(BUILD)/sidelight-hook
	install -d $(SHARE)/man/man1 $(DESTDIR)$(UNITDIR)
	packaging/man-pages $(BUILD) $(SHARE)/man/man1
	sed 's|@BINDIR@|$(PREFIX)/bin|' packaging/sidelight.service >$(DESTDIR)$(UNITDIR)/sidelight.service
	install -m644 -t $(DESTDIR)$(UNITDIR) packaging/run-sidelight-bpf.mount
	install -D -m644 packaging/sysusers.conf $(DESTDIR)$(PREFIX)/lib/sysusers.d/sidelight.conf
	install -D -m644 packaging/completion.bash $(SHARE)/bash-completion/completions/sidelight
	install -D -m644 -t $(SHARE)/doc/sidelight README.md docs/*.md
	install -D -m644 -t $(SHARE)/doc/sidelight/examples examples/* packaging/daemonset.yaml
	install -D -m644 -t $(SHARE)/sidelight correlator/policy/default.policy
	test -e $(DESTDIR)$(SYSCONFDIR)/sidelight/policy || \
	    install -D -m644 packaging/policy $(DESTDIR)$(SYSCONFDIR)/sidelight/policy

deb:
	@scripts/need-packages build deb
	env -u MAKEFLAGS -u MAKELEVEL DEB_RULES_REQUIRES_ROOT=no debian/rules clean binary
	env -u MAKEFLAGS debian/rules clean
