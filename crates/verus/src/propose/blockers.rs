//! Invariants that rule out counterexamples to induction.

use super::bounds::at_most;
use super::survey::Survey;
use super::{distinct, fits};
use crate::annotation::Tier;
use crate::run::State;
use crate::syntax::{Bin, Term};

/// The most invariants that one round of strengthening adds to a loop.
const MOST_BLOCKERS: usize = 25;

impl Survey<'_> {
    /// Offers bounds on three numbers and implications between comparisons, if they rule out some of `breaches`.
    pub fn block(&mut self, breaches: &[State]) {
        let mut table = self.scalars();
        table.retain(|scalar| scalar.term.mentions(&self.used));
        table.truncate(8);
        let (mut atoms, mut claims) = (
            self.round.tests.iter().chain(&self.round.guard).flat_map(Term::conjuncts).collect::<Vec<_>>(),
            Vec::new(),
        );
        for (at, a) in table.iter().enumerate() {
            atoms.extend([0, 1].map(|constant| a.term.bin(Bin::Eq, &Term::int(constant))));
            let moduli =
                self.subject.trials.constants.iter().filter(|constant| (2..=16).contains(*constant)).chain(&[2]);
            claims.extend(moduli.map(|&modulus| {
                a.term.bin(Bin::Rem, &Term::int(modulus)).bin(Bin::Eq, &Term::int(a.values[0].rem_euclid(modulus)))
            }));
            for b in &table[at + 1..] {
                atoms.extend([Bin::Eq, Bin::Lt, Bin::Gt].map(|op| a.term.bin(op, &b.term)));
                let sums =
                    [(1, 1), (2, 0), (0, 2)].map(|(p, q)| Term::sum(&[(p, a.term.clone()), (q, b.term.clone())]));
                for (sum, c) in sums.iter().flat_map(|sum| table.iter().map(move |c| (sum, c))) {
                    claims.extend((-1..=1).flat_map(|gap| [at_most(sum, &c.term, gap), at_most(&c.term, sum, gap)]));
                }
            }
        }
        atoms.extend(atoms.iter().map(Term::negated).collect::<Vec<_>>());
        let atoms: Vec<(Term, Vec<Option<bool>>)> = distinct(atoms)
            .into_iter()
            .filter(|atom| fits(atom, &self.scope))
            .collect::<Vec<_>>()
            .into_iter()
            .map(|atom| (atom.clone(), self.truths(&atom)))
            .collect();
        for (at, (a, first)) in atoms.iter().enumerate() {
            if !first.contains(&Some(false)) {
                claims.push(a.clone());
                continue;
            }
            let covers = |second: &[Option<bool>]| {
                second.contains(&Some(false))
                    && first.iter().zip(second).all(|(a, b)| *a == Some(true) || *b == Some(true))
            };
            claims.extend(
                atoms[at + 1..].iter().filter(|other| covers(&other.1)).map(|other| a.negated().implies(&other.0)),
            );
        }
        let blocked = |claim: Term| {
            (breaches.iter().filter(|state| self.machine.enter(state).holds(&claim) == Some(false)).count(), claim)
        };
        let mut ranked: Vec<(usize, Term)> = claims.into_iter().map(blocked).filter(|claim| claim.0 > 0).collect();
        ranked.sort_by_key(|(blocked, claim)| (usize::MAX - blocked, claim.size()));
        for (_, claim) in ranked {
            if self.found.len() < MOST_BLOCKERS {
                self.offer(&claim, Tier::Likely);
            }
        }
    }
}
