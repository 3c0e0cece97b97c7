//! What `doctor` and `setup` know of Why3 and its provers.

use proofmend_core::{Need, Tool};

use super::install::Install;
use super::prover::{Family, Prover};

pub fn tools() -> Vec<Tool> {
    let install = Install::find().map_err(|error| format!("{error:#}"));
    let why3 = install.as_ref().map_err(String::clone).and_then(|install| {
        let version = proofmend_run::programs::version(&install.program).map_err(|error| format!("{error:#}"))?;
        Ok(format!("{version} at {}", install.program.display()))
    });
    let provers = install.as_ref().map_or(&[][..], |install| &install.provers);
    let state = |is_it: &dyn Fn(&Prover) -> bool, program: &str| match provers
        .iter()
        .find(|prover| is_it(prover) && prover.name.alternative.is_empty())
    {
        Some(prover) if prover.known => Ok(prover.name.version.clone()),
        Some(prover) => Ok(format!("{}; `proofmend register` lets sessions use it", prover.name.version)),
        None => match which::which(program) {
            Ok(path) => Ok(format!("at {}, unused until `why3 config detect` has found it", path.display())),
            Err(_) => Err("not found".to_owned()),
        },
    };
    let of = |family, program| state(&|prover| prover.family == family, program);
    let tool =
        |name, need, state, packages, elsewhere| Tool { name, need, state, packages, command: Vec::new(), elsewhere };
    let first = if provers.is_empty() { Need::Always } else { Need::Usual };
    let mut tools = vec![
        tool("why3", Need::Always, why3, &["why3"], "opam install why3"),
        tool("z3 in Why3", first, of(Family::Z3, "z3"), &["z3"], "put z3 on PATH, and run `why3 config detect`"),
        tool(
            "cvc4",
            Need::Usual,
            of(Family::Cvc4, "cvc4"),
            &["cvc4"],
            "put cvc4 on PATH, and run `why3 config detect`",
        ),
        tool("cvc5 in Why3", Need::Usual, of(Family::Cvc5, "cvc5"), &["cvc5"], "put cvc5 on PATH"),
        tool(
            "alt-ergo",
            Need::Extra,
            of(Family::AltErgo, "alt-ergo"),
            &[],
            "opam install alt-ergo, and run `why3 config detect`",
        ),
    ];
    let others: Vec<String> =
        provers.iter().filter(|prover| prover.family == Family::Other).map(|prover| prover.name.to_string()).collect();
    tools.extend(
        (!others.is_empty()).then(|| tool("other provers of Why3", Need::Extra, Ok(others.join(", ")), &[], "")),
    );
    tools
}
