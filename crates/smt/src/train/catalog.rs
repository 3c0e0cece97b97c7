//! The tactics, parameters and probes of the installed Z3.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use crate::features::Theory;
use crate::lane::{Lane, Tactic};
use crate::recipes;
use crate::solver::Solvers;

/// These probes say nothing of the formula, or take long.
const IDLE_PROBES: [&str; 4] = ["memory", "depth", "produce-", "ackr-"];

pub struct Catalog {
    /// Each tactic's parameters with their defaults.
    tactics: BTreeMap<String, BTreeMap<String, String>>,
    pub probes: Vec<String>,
}

impl Catalog {
    pub fn read(solvers: &Solvers) -> Result<Self> {
        let text = solvers
            .start_z3()
            .and_then(|mut z3| z3.ask("(help-tactic)", 20.0))
            .context("Z3 does not list its tactics")?;
        let (tactics, probes) = text.split_once("builtin probes:").context("Z3 does not list its probes")?;
        let name = |entry: &str| entry.split_whitespace().next().unwrap_or_default().to_owned();
        let parameter = |line: &str| {
            let default = line.rsplit_once("(default: ").and_then(|rest| rest.1.split(')').next());
            (name(line), default.unwrap_or_default().to_owned())
        };
        let tactics =
            tactics.split("\n- ").map(|entry| (name(entry), entry.lines().skip(1).map(parameter).collect())).collect();
        let mut probes: Vec<String> = probes.split("\n- ").skip(1).map(name).collect();
        probes.retain(|probe| !IDLE_PROBES.iter().any(|idle| probe.starts_with(idle)));
        probes.sort();
        ensure!(!probes.is_empty(), "Z3 lists no probes");
        Ok(Self { tactics, probes })
    }

    pub fn has(&self, tactic: &str) -> bool {
        self.tactics.contains_key(tactic)
    }

    /// Whether this Z3 has all that a lane names.
    pub fn knows(&self, lane: &Lane) -> bool {
        let tactics = match lane {
            Lane::Tactics(tactics) => tactics,
            Lane::Sifted(_, lane) => return self.knows(lane),
            _ => return true,
        };
        tactics.iter().all(|tactic| {
            self.tactics
                .get(&tactic.name)
                .is_some_and(|known| tactic.parameters.iter().all(|given| known.contains_key(&given.0)))
        })
    }

    /// Gives one parameter of a tactic another value. Says whether it has one.
    pub fn turn_knob(&self, tactic: &mut Tactic, theory: Theory, random: &mut fastrand::Rng) -> Option<()> {
        let known = self.tactics.get(&tactic.name)?;
        let knobs: Vec<_> = recipes::knobs(&tactic.name, theory).filter(|knob| known.contains_key(knob.0)).collect();
        let (name, values) = random.choice(knobs)?;
        let now = tactic.parameters.iter().find(|given| given.0 == name).map_or(&known[name], |given| &given.1).clone();
        let values = if values.is_empty() { vec!["true", "false"] } else { values };
        tactic.set(name, random.choice(values.into_iter().filter(|value| *value != now).collect::<Vec<_>>())?);
        tactic.parameters.retain(|given| known.get(&given.0) != Some(&given.1));
        Some(())
    }

    /// A tactic that prints the probes in a line that [`Catalog::readings`] finds.
    pub fn probing(&self) -> String {
        format!("(echo \"probes\"{})", self.probes.iter().map(|probe| format!(" \" \" {probe}")).collect::<String>())
    }

    pub fn readings(&self, reply: &str) -> Option<Vec<f32>> {
        let line = reply.lines().find_map(|line| line.strip_prefix("probes "))?;
        let values: Vec<f32> = line.split(' ').map_while(|value| value.parse().ok()).collect();
        (values.len() == self.probes.len()).then_some(values)
    }
}
