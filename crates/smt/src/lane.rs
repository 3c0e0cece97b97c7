//! The ways to answer a check.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::solver::Answer;

/// Tactics that keep only some of a goal's models.
const NARROWING: [&str; 2] = ["nla2bv", "add-bounds"];

/// One of Z3's tactics with values for some of its parameters, in the order of their names.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Tactic {
    pub name: String,
    pub parameters: Vec<(String, String)>,
}

impl Tactic {
    /// Reads `name parameter=value ...`.
    pub fn new(text: &str) -> Self {
        let mut words = text.split_whitespace();
        let mut tactic = Self { name: words.next().unwrap_or_default().to_owned(), parameters: Vec::new() };
        words.filter_map(|word| word.split_once('=')).for_each(|(name, value)| tactic.set(name, value));
        tactic
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.parameters.retain(|parameter| parameter.0 != name);
        self.parameters.push((name.to_owned(), value.to_owned()));
        self.parameters.sort();
    }
}

impl fmt::Display for Tactic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.parameters.is_empty() {
            return f.write_str(&self.name);
        }
        write!(f, "(using-params {}", self.name)?;
        self.parameters.iter().try_for_each(|(name, value)| write!(f, " :{name} {value}"))?;
        f.write_str(")")
    }
}

/// Reads tactics with `;` between them.
pub fn sequence(text: &str) -> Vec<Tactic> {
    text.split(';').map(Tactic::new).collect()
}

/// The tactics one after the other, and then `last`.
pub fn then(tactics: &[Tactic], last: &str) -> String {
    format!("(then {}{last})", tactics.iter().map(|tactic| format!("{tactic} ")).collect::<String>())
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Lane {
    /// The client's own command. A seed other than 0 replaces Z3's.
    Own(u32),
    Tactics(Vec<Tactic>),
    /// cvc5 with these flags.
    Cvc5(Vec<String>),
    /// A tactic expression of any form.
    Strategy(String),
    /// Another lane, with only so many of the quantified assertions.
    Sifted(usize, Box<Lane>),
}

/// What a lane takes. Each kind of use has the lanes of its own tier and those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// It can be part of a strategy for stock Z3.
    Strategy,
    Z3,
    Cvc5,
}

impl Tier {
    pub const ALL: [Self; 3] = [Self::Strategy, Self::Z3, Self::Cvc5];
}

impl Lane {
    /// What stock Z3 does.
    pub const STOCK: Self = Self::Own(0);

    pub fn tier(&self) -> Tier {
        match self {
            Self::Own(0) | Self::Tactics(_) | Self::Strategy(_) => Tier::Strategy,
            Self::Cvc5(_) => Tier::Cvc5,
            // With optimisation, rustc 1.95 miscompiles `lane.tier().max(Tier::Z3)` here.
            Self::Sifted(_, lane) if matches!(**lane, Self::Cvc5(_)) => Tier::Cvc5,
            Self::Own(_) | Self::Sifted(..) => Tier::Z3,
        }
    }

    /// Whether an answer of this lane settles the query. Z3 knows that a narrowed goal cannot show `unsat`, but has
    /// been wrong about it.
    pub fn settles(&self, answer: Answer) -> bool {
        match self {
            Self::Tactics(tactics) if tactics.iter().any(|tactic| NARROWING.contains(&tactic.name.as_str())) => {
                answer == Answer::Sat
            }
            Self::Sifted(_, lane) => answer == Answer::Unsat && lane.settles(answer),
            _ => answer.decides(),
        }
    }

    /// As a tactic that fails unless it decides the goal.
    pub fn tactic(&self) -> Option<String> {
        match self {
            Self::Tactics(tactics) => Some(then(tactics, "fail-if-undecided")),
            Self::Strategy(text) => Some(text.clone()),
            Self::Own(_) | Self::Cvc5(_) | Self::Sifted(..) => None,
        }
    }

    /// Whether it is made of plain words. One from a file might hold a command, or a flag that writes files.
    pub fn is_plain(&self) -> bool {
        let is_word = |word: &String| word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
        let is_setting = |(name, value): &(String, String)| {
            is_word(name) && is_word(value) && crate::script::Options::is_quiet(name)
        };
        match self {
            Self::Own(_) => true,
            Self::Tactics(tactics) => {
                tactics.iter().all(|tactic| is_word(&tactic.name) && tactic.parameters.iter().all(is_setting))
            }
            Self::Cvc5(flags) => flags.iter().all(|flag| crate::recipes::is_cvc5_flag(flag)),
            Self::Sifted(_, lane) => !matches!(**lane, Self::Sifted(..)) && lane.is_plain(),
            Self::Strategy(_) => false,
        }
    }
}

impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Own(0) => f.write_str("z3"),
            Self::Own(seed) => write!(f, "z3 smt.random_seed={seed} sat.random_seed={seed} nlsat.seed={seed}"),
            Self::Cvc5(flags) => write!(f, "cvc5{}", flags.iter().map(|flag| format!(" {flag}")).collect::<String>()),
            Self::Sifted(keep, lane) => write!(f, "{lane}, with {keep} of the quantified assertions"),
            _ => write!(f, "(check-sat-using {})", self.tactic().unwrap_or_default()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_approximation_settles_only_one_way() {
        let (narrowed, sifted) = (Lane::Tactics(sequence("nla2bv; smt")), Lane::Sifted(0, Box::new(Lane::STOCK)));
        let both = Lane::Sifted(0, Box::new(narrowed.clone()));
        let settled = [&Lane::STOCK, &narrowed, &sifted, &both]
            .map(|lane| [Answer::Sat, Answer::Unsat, Answer::Invalid].map(|answer| lane.settles(answer)));
        assert_eq!(settled, [[true, true, false], [true, false, false], [false, true, false], [false; 3]]);
        assert_eq!([Lane::STOCK, narrowed, sifted].map(|lane| lane.tier()), [Tier::Strategy, Tier::Strategy, Tier::Z3]);
    }

    #[test]
    fn a_lane_from_a_file_is_only_words() {
        assert!(Lane::Tactics(sequence("simplify som=true; smt")).is_plain());
        for lane in [
            Lane::Tactics(sequence("smt))(exit")),
            Lane::Tactics(sequence("sat drat.file=x")),
            Lane::Cvc5(vec!["--out=x".into()]),
        ] {
            assert!(!lane.is_plain(), "{lane}");
        }
    }
}
