# `make demo` and `make test` install what they need on a Debian machine that has Rust.

SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
export PATH := $(PATH):$(HOME)/.cargo/bin

# Under `sudo make`, Rust and the build folder stay the caller's: only apt-get runs as root.
ifneq ($(if $(SUDO),,$(SUDO_USER)),)
CALLER_BIN := $(wildcard $(shell echo ~$(SUDO_USER))/.cargo/bin)
AS_CALLER := $(if $(CALLER_BIN),sudo -H -u $(SUDO_USER) env "PATH=$(CALLER_BIN):$(PATH)")
endif
CARGO := $(strip $(AS_CALLER) cargo)

# $(call unless,PROGRAMS,PACKAGE) is PACKAGE if none of PROGRAMS is installed.
unless = $(if $(shell for program in $(1); do command -v $$program || true; done),,$(2))
DEMO_PACKAGES = $(call unless,cc,build-essential) $(call unless,coqidetop.opt coqidetop,coq) \
	$(foreach program,why3 z3 cvc4 cvc5,$(call unless,$(program),$(program))) $(call unless,pip3,python3-pip)
TEST_PACKAGES = $(DEMO_PACKAGES) $(call unless,dune,ocaml-dune) $(call unless,eprover,eprover) \
	$(foreach program,git curl unzip,$(call unless,$(program),$(program))) $(call unless,patch,patch) \
	$(if $(wildcard $(shell coqc -where 2>/dev/null || true)/user-contrib/Hammer/Plugin),,libcoq-hammer)

# $(call install,PACKAGES) does nothing if the list is empty.
install = $(if $(strip $(1)),$(SUDO) apt-get update && \
	$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $(strip $(1)))

.PHONY: demo test
.NOTPARALLEL:

demo:
	$(call install,$(DEMO_PACKAGES))
	$(CARGO) run --release --locked -p proofmend -- setup
	$(CARGO) run --release --locked -p proofmend -- prove examples

test:
	$(call install,$(TEST_PACKAGES))
	$(CARGO) fmt --version || $(AS_CALLER) rustup component add rustfmt
	$(CARGO) clippy --version || $(AS_CALLER) rustup component add clippy
	$(CARGO) run --locked -p proofmend -- setup
	$(CARGO) run --locked -p proofmend -- prove examples
	test -d target/pysmt || $(AS_CALLER) python3 -m pip install --quiet --no-deps --target target/pysmt pysmt==0.9.6
	$(CARGO) fmt --check
	$(CARGO) clippy --workspace --all-targets -- -D warnings
	$(CARGO) test --workspace
