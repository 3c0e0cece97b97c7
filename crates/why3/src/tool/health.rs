//! What `doctor` and `setup` know of Why3 and its provers.

use std::process::Command;
use std::time::Duration;

use proofmend_core::{Need, Tool};
use proofmend_run::Process;

use super::install::{self, Install, Z3_RELEASE};
use super::prover::{Family, Prover};

pub fn tools() -> Vec<Tool> {
    let install = Install::find().map_err(|error| format!("{error:#}"));
    let why3 = install.as_ref().map_err(String::clone).and_then(|install| {
        let version = install::version(&install.program).map_err(|error| format!("{error:#}"))?;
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
    let has_pip =
        || Process::output(Command::new("python3").args(["-m", "pip", "--version"]), Duration::from_secs(20)).is_ok();
    let current = match install::makers_z3().filter(|program| program.is_file()) {
        Some(program) if provers.is_empty() => Ok(format!("at {}", program.display())),
        _ => state(&|prover| prover.family == Family::Z3 && prover.name.version == Z3_RELEASE, ""),
    };
    let packages = if current.is_ok() || has_pip() { &[][..] } else { &["python3-pip"] };
    let command =
        install::makers_z3().and_then(|program| Some(program.parent()?.parent()?.to_str()?.to_owned())).map(|folder| {
            let pip = [
                "python3",
                "-m",
                "pip",
                "install",
                "--quiet",
                "--no-deps",
                "--only-binary=:all:",
                "--upgrade",
                "--target",
            ];
            pip.into_iter().map(str::to_owned).chain([folder, format!("z3-solver=={Z3_RELEASE}.0")]).collect()
        });
    let first = if provers.is_empty() { Need::Always } else { Need::Usual };
    let mut tools = vec![
        tool("why3", Need::Always, why3, &["why3"], "opam install why3"),
        tool("z3", first, of(Family::Z3, "z3"), &["z3"], "put z3 on PATH, and run `why3 config detect`"),
        Tool {
            command: command.unwrap_or_default(),
            ..tool(
                "z3 (the makers' release)",
                Need::Usual,
                current,
                packages,
                "install Python's pip, and run `proofmend setup`",
            )
        },
        tool(
            "cvc4",
            Need::Usual,
            of(Family::Cvc4, "cvc4"),
            &["cvc4"],
            "put cvc4 on PATH, and run `why3 config detect`",
        ),
        tool("cvc5", Need::Usual, of(Family::Cvc5, "cvc5"), &["cvc5"], "put cvc5 on PATH"),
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
