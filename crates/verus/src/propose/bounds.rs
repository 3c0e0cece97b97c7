//! Bounds on the numbers of a loop, fitted to its states.

use super::distinct;
use super::scalars::Scalar;
use super::survey::Survey;
use crate::annotation::Tier;
use crate::syntax::{Bin, Mode, Op, Term, Ty};

/// `left <= right + gap`.
pub fn at_most(left: &Term, right: &Term, gap: i128) -> Term {
    if gap == -1 && right.number().is_none() { left.bin(Bin::Lt, right) } else { left.bin(Bin::Le, &right.plus(gap)) }
}

impl Survey<'_> {
    /// A bound on values up to `most`: that value if the program names one next to it, and else the next one it names.
    pub fn ceiling(&self, most: i128, sign: i128) -> Option<(i128, Tier)> {
        let constants =
            self.subject.trials.constants.iter().flat_map(|&constant| [constant, constant.saturating_neg()]);
        let above = constants
            .filter(|&constant| constant.saturating_mul(sign) >= most.saturating_sub(1))
            .map(|constant| constant.saturating_mul(sign))
            .min();
        match above {
            _ if most.unsigned_abs() <= 2 => Some((most, Tier::Likely)),
            Some(near) if near <= most.saturating_add(1) => Some((most, Tier::Likely)),
            far => far.map(|far| (far, Tier::Spare)),
        }
    }

    pub fn bounds(&self, table: &[Scalar], free: &[usize]) -> Vec<(Term, Tier)> {
        let mut found = Vec::new();
        for (at, own) in table.iter().enumerate() {
            let is_relevant =
                |scalar: &Scalar| scalar.term.mentions(&self.used) || scalar.term.mentions(&self.firsts());
            let lower = |tier: Tier| if free.contains(&at) { tier } else { Tier::Spare };
            if !is_relevant(own) || self.program.resolve(&own.term).is_some() {
                continue;
            }
            let (least, most) = own
                .values
                .iter()
                .fold((i128::MAX, i128::MIN), |(least, most), &value| (least.min(value), most.max(value)));
            let ty = self.program.ty(&own.term);
            let limits = crate::run::range(&ty).unwrap_or((i128::MIN, i128::MAX));
            let floor = self.ceiling(least.saturating_neg(), -1).filter(|floor| floor.0.saturating_neg() > limits.0);
            found.extend(floor.map(|(bound, tier)| (Term::int(-bound).bin(Bin::Le, &own.term), lower(tier))));
            let roof = self.ceiling(most, 1).filter(|roof| roof.0 < limits.1);
            found.extend(roof.map(|(bound, tier)| (own.term.bin(Bin::Le, &Term::int(bound)), lower(tier))));
            for other in table.iter().skip(at + 1).chain(table[..at].iter().filter(|other| !is_relevant(other))) {
                for (a, b) in [(own, other), (other, own)] {
                    let gap = a.values.iter().zip(&b.values).map(|(a, b)| a.saturating_sub(*b)).max().unwrap_or(0);
                    let tier =
                        if (own.moving || other.moving) && is_relevant(other) { Tier::Likely } else { Tier::Spare };
                    if (-3..=1).contains(&gap) && self.program.resolve(&other.term).is_none() {
                        found.push((at_most(&a.term, &b.term, gap.max(-1)), tier));
                        found.extend(
                            (gap < 0 && tier == Tier::Likely).then(|| (at_most(&a.term, &b.term, 0), Tier::Spare)),
                        );
                    }
                }
            }
        }
        found
    }

    /// Bounds on a sum by a multiple of the rounds so far, which is what rules out overflow.
    pub fn rates(&mut self, table: &[Scalar], sum: &Scalar) -> Vec<(Term, Tier)> {
        let cursor = table.iter().find(|scalar| self.cursors.first() == Some(&scalar.term) && scalar.term != sum.term);
        let Some((cursor, from)) = cursor.and_then(|cursor| Some((cursor, self.start(&cursor.term)?))) else {
            return Vec::new();
        };
        let steps = self.subject.trials.steps.get(&self.number).map_or(&[][..], Vec::as_slice);
        let mut changes = |term: &Term| -> Vec<i128> {
            steps
                .iter()
                .filter_map(|(before, after)| {
                    self.machine.enter(after).number(term)?.checked_sub(self.machine.enter(before).number(term)?)
                })
                .collect()
        };
        let (gains, rising) = (changes(&sum.term), changes(&cursor.term).iter().all(|&step| step >= 0));
        let done =
            Term::sum(&[(if rising { 1 } else { -1 }, cursor.term.clone()), (if rising { -1 } else { 1 }, from)]);
        let is_summed =
            self.round.stepped(&sum.term).nodes().any(|node| matches!(node.op, Op::Binary(Bin::Add | Bin::Sub)))
                || self.round.stepped(&sum.term).pure().is_none();
        if !is_summed || gains.iter().all(|&gain| gain == 0) || sum.term.callee().is_some_and(|name| name != "len") {
            return Vec::new();
        }
        let code = self.subject.function.loop_node(self.number);
        let widened = code
            .nodes()
            .filter(|node| matches!(node.op, Op::Cast(_)))
            .map(|cast| self.program.type_in(&cast.args[0], Mode::Exec).peeled().clone());
        let own_bits = self.program.ty(&sum.term).width().map_or(0, |width| width.1);
        let narrow: Option<Ty> =
            widened.filter(|ty| ty.width().is_some_and(|width| width.1 < own_bits)).max_by_key(Ty::width);
        let fixed =
            table.iter().filter(|scalar| !scalar.moving && scalar.term.mentions(&self.used) && scalar.term.size() < 4);
        let factors: Vec<Term> =
            fixed.map(|scalar| scalar.term.clone()).filter(|term| self.round.stepped(&sum.term).has(term)).collect();
        let mut found = Vec::new();
        for base in distinct([Term::int(0)].into_iter().chain(self.start(&sum.term))) {
            for (sign, op) in [(1, Bin::Le), (-1, Bin::Ge)] {
                let Some(step) = gains.iter().map(|gain| gain.saturating_mul(sign)).max() else { continue };
                let ratios = sum
                    .values
                    .iter()
                    .zip(&cursor.values)
                    .filter(|pair| *pair.1 > 0)
                    .map(|(sum, done)| sum.saturating_mul(sign).saturating_add(done - 1).div_euclid(*done));
                let rates =
                    [Some(step), ratios.max()].into_iter().flatten().filter_map(|rate| self.ceiling(rate, sign));
                let mut rates: Vec<(Term, Tier)> =
                    rates.map(|(rate, tier)| (Term::int(rate.saturating_mul(sign)), tier)).collect();
                let limit = narrow.iter().map(|ty| {
                    Term::new(Op::Path(format!("{ty}::{}", if sign > 0 { "MAX" } else { "MIN" }).into()), [])
                });
                rates.extend(
                    limit
                        .map(|limit| (limit, Tier::Likely))
                        .chain(factors.iter().map(|factor| (factor.clone(), Tier::Spare))),
                );
                for (rate, tier) in rates {
                    let gain =
                        rate.number().map_or_else(|| (1, rate.bin(Bin::Mul, &done)), |rate| (rate, done.clone()));
                    found.push((sum.term.bin(op, &Term::sum(&[(1, base.clone()), gain])), tier));
                }
            }
        }
        found
    }
}
