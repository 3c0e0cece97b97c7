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
	$(call unless,nvim,neovim) \
	$(if $(wildcard $(shell coqc -where 2>/dev/null || true)/user-contrib/Hammer/Plugin),,libcoq-hammer)

CLUSTER_PACKAGES = $(DEMO_PACKAGES) $(call unless,slurmd,slurm-wlm) $(call unless,munged,munge) \
	$(call unless,ip,iproute2) $(call unless,pkill,procps)

# Verus has no package, so its example counts only where it is installed.
EXAMPLES = $(filter-out $(if $(call unless,verus,missing),%.rs),$(wildcard $(addprefix examples/*.,v mlw smt2 rs)))

PYSMT = test -d target/pysmt || $(AS_CALLER) python3 -m pip install --quiet --no-deps --target target/pysmt pysmt==0.9.6
# Where `setup` puts the makers' Z3.
DATA = $(or $(PROOFMEND_DATA),$(or $(XDG_DATA_HOME),$(shell echo ~$(SUDO_USER))/.local/share)/proofmend)

# $(call install,PACKAGES) does nothing if the list is empty.
install = $(if $(strip $(1)),$(SUDO) apt-get update && \
	$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $(strip $(1)))

FUZZ_SECONDS = 600

.PHONY: demo test test-stress fuzz test-cluster test-versions package
.NOTPARALLEL:

demo:
	$(call install,$(DEMO_PACKAGES))
	$(CARGO) run --release --locked -p proofmend -- setup
	$(CARGO) run --release --locked -p proofmend -- prove $(EXAMPLES)

test:
	$(call install,$(TEST_PACKAGES))
	$(CARGO) fmt --version || $(AS_CALLER) rustup component add rustfmt
	$(CARGO) clippy --version || $(AS_CALLER) rustup component add clippy
	$(CARGO) run --locked -p proofmend -- setup
	$(CARGO) run --locked -p proofmend -- prove $(EXAMPLES)
	$(PYSMT)
	test -d target/mcp || $(AS_CALLER) python3 -m pip install --quiet --target target/mcp mcp==2.4.1
	$(CARGO) fmt --check
	$(CARGO) clippy --workspace --all-targets -- -D warnings
	$(CARGO) test --workspace

test-stress:
	$(call install,$(DEMO_PACKAGES))
	PROOFMEND_STRESS=1 $(CARGO) test --workspace --test stress -- --nocapture

# Without a sanitizer, libFuzzer needs only flags that RUSTC_BOOTSTRAP allows on stable Rust.
fuzz:
	$(CARGO) fuzz --version || $(CARGO) install --locked cargo-fuzz
	cp Cargo.lock fuzz
	for target in coq why3 smt verus; do mkdir -p fuzz/corpus/$$target && RUSTC_BOOTSTRAP=1 $(CARGO) fuzz run \
		--sanitizer none --codegen-units 16 $$target fuzz/corpus/$$target fuzz/kept/$$target \
		-- -max_total_time=$(FUZZ_SECONDS) -timeout=10 || exit; done

test-cluster:
	$(call install,$(CLUSTER_PACKAGES))
	$(CARGO) build --locked -p proofmend
	$(SUDO) scripts/test-cluster.sh target/debug/proofmend

# $(call programs,TESTS) gives the shell the paths of those test programs.
programs = $(foreach test,$(1),$$(grep -o '"executable":"[^"]*/deps/$(test)-[^"]*' target/tests.json | cut -d'"' -f4))
COQ_PACKAGES = coq,libcoq-stdlib,libcoq-hammer,eprover,ocaml-dune,z3,cvc4

# Debian's trixie has Coq 8.20 and Why3 1.8, and its testing has Rocq 9. `make test` covers the older ones.
test-versions:
	$(call install,$(call unless,mmdebstrap,mmdebstrap) $(DEMO_PACKAGES))
	$(CARGO) run --locked -p proofmend -- setup
	$(PYSMT)
	$(CARGO) test --no-run --workspace --message-format json > target/tests.json
	$(SUDO) scripts/test-versions.sh trixie $(COQ_PACKAGES),why3,cvc5 "$(DATA)" $(call programs,coq why3 smt)
	$(SUDO) scripts/test-versions.sh testing $(COQ_PACKAGES) "$(DATA)" $(call programs,coq)

# An archive with the binary, its completions, the examples and the manual.
package:
	$(CARGO) build --release --locked -p proofmend
	rm -rf target/proofmend && mkdir -p target/proofmend/completions
	cp -r target/release/proofmend README.md LICENSE-* docs examples target/proofmend
	for shell in bash zsh fish; do target/release/proofmend completions $$shell > target/proofmend/completions/$$shell; done
	tar -C target -czf target/proofmend-$$(uname -s)-$$(uname -m).tar.gz proofmend
