# Building for another architecture, against Debian's libraries for it. The Makefile includes this.

BUILD ?= build/$(ARCH)
SYSROOT := $(CURDIR)/build/$(ARCH)/sysroot
SYSROOT_STAMP := $(SYSROOT)/.unpacked
CC := $(ARCH)-linux-gnu-gcc --sysroot=$(SYSROOT)
STRIP := $(ARCH)-linux-gnu-strip
PKG_CONFIG := PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(ARCH)-linux-gnu/pkgconfig:$(SYSROOT)/usr/share/pkgconfig pkg-config

$(SYSROOT_STAMP): scripts/need-packages
	@scripts/need-packages cross-$(ARCH)
	@echo "  APT $(@D)"
	@scripts/unpack-packages $(DEBIAN_ARCH_$(ARCH)) $(@D) $$(scripts/need-packages --list libraries)
	@touch $@
