//! Equations among the numbers of a loop, fitted to its states.

use super::fit::{Basis, product, residues};
use super::survey::Survey;
use super::{distinct, fits};
use crate::annotation::Tier;
use crate::syntax::{Bin, Op, Term};

/// The most numbers that are compared.
const MOST: usize = 40;

/// A number with its value in each state.
#[derive(Clone)]
pub struct Scalar {
    pub term: Term,
    pub values: Vec<i128>,
    pub moving: bool,
}

/// The relation that [`Basis::add`] found among `terms`, with the last on the left.
pub fn equation(terms: &[Term], coefficients: &[i128]) -> Option<Term> {
    let (last, others) = coefficients.split_last()?;
    let right: Vec<(i128, Term)> = others.iter().zip(terms).map(|(factor, term)| (-factor, term.clone())).collect();
    let left = Term::sum(&[(*last, terms[others.len()].clone())]);
    (others.iter().filter(|&&factor| factor != 0).count() <= 5).then(|| left.bin(Bin::Eq, &Term::sum(&right)))
}

pub fn is_nonlinear(node: &Term) -> bool {
    let is_constant = |side: &Term| side.free().is_empty();
    match node.binary() {
        Some((Bin::Mul, left, right)) => !is_constant(left) && !is_constant(right),
        Some((Bin::Div | Bin::Rem, _, right)) => !is_constant(right),
        _ => false,
    }
}

impl Survey<'_> {
    /// The variables in scope, and the fields of those that have some. The loop's own come first.
    pub fn parts(&self) -> Vec<Term> {
        let others = self.cycle.scope.iter().rev().chain(self.subject.function.olds.iter().map(|pair| &pair.1));
        let vars = self.used.iter().chain(others).filter(|var| self.scope.contains(var) && self.subject.matters(var));
        let mut parts: Vec<Term> = distinct(vars.map(|var| {
            let ty = var.ty();
            if ty.peeled().is_integer() && ty.peeled() != &ty { Term::new(Op::Deref, [var.term()]) } else { var.term() }
        }));
        let mut at = 0;
        while at < parts.len() && parts.len() < 4 * MOST {
            let (part, ty) = (parts[at].clone(), self.program.ty(&parts[at]).peeled().clone());
            match self.program.variants(&ty).as_deref() {
                _ if ty.is("()") => parts.extend((0..ty.args.len()).map(|field| part.field(&field.to_string()))),
                _ if ty.is("Option") && ty.arg(0).is_integer() => parts.push(part.method("unwrap", [])),
                Some([(name, fields)]) if *name == ty.name && part.size() < 4 => {
                    parts.extend(fields.iter().map(|field| part.field(&field.0)))
                }
                _ => {}
            }
            at += 1;
        }
        parts
    }

    fn numbers(&mut self) -> Vec<Term> {
        let (program, parts) = (self.program, self.parts());
        let sides = self
            .round
            .guard
            .iter()
            .flat_map(Term::conjuncts)
            .filter_map(|test| test.binary().map(|parts| [parts.1.clone(), parts.2.clone()]));
        let sides = sides
            .flatten()
            .map(|side| side.bare().clone())
            .filter(|side| side.number().is_none() && !side.nodes().any(|node| node.op == Op::Index));
        let own = parts.iter().map(|part| match program.ty(part) {
            ty if ty.is_sequence() && !ty.peeled().is("String") && !ty.peeled().is("str") => part.length(),
            ty if ty.is_sequence() || program.ty(&program.viewed(part)).is("Set") => program.viewed(part).length(),
            _ => part.clone(),
        });
        // An element at a place that the cursor does not choose is a variable in all but name.
        let written = self.round.writes.iter().filter_map(|write| Some(write.list.index(write.at.as_ref()?)));
        let cells = self.round.reads.iter().cloned().chain(written).filter(|cell| cell.op == Op::Index);
        let cells = cells.filter(|cell| !self.cursors.first().is_some_and(|cursor| cell.has(cursor)));
        let cells = cells.map(|cell| if program.ty(&cell).is_sequence() { cell.length() } else { cell });
        let calls = self
            .probes
            .iter()
            .filter(|probe| program.resolve(probe).is_some() || matches!(probe.op, Op::Call(_)))
            .take(14);
        let all = self.cursors.iter().cloned().chain(sides).chain(own).chain(cells).chain(calls.cloned());
        let is_number = |term: &Term| program.ty(term).is_integer() || program.ty(term).is("_") && term.var().is_some();
        distinct(all.filter(|term| is_number(term) && fits(term, &self.scope))).into_iter().take(MOST).collect()
    }

    /// The numbers that are defined on all `rows`, with no two alike and none constant. Those left out are `equated`.
    fn table(&mut self, columns: &[(Term, Vec<Option<i128>>)], rows: &[usize], equated: &mut Vec<Term>) -> Vec<Scalar> {
        let mut table: Vec<Scalar> = Vec::new();
        for (term, column) in columns {
            let Some(values) = rows.iter().map(|&row| column[row]).collect::<Option<Vec<_>>>() else { continue };
            let is_constant = values.iter().all(|value| *value == values[0]);
            match table.iter().find(|known| known.values == values) {
                _ if is_constant => equated.push(term.bin(Bin::Eq, &Term::int(values[0]))),
                Some(twin) => equated.push(term.bin(Bin::Eq, &twin.term)),
                None => table.push(Scalar { moving: self.is_moving(term), term: term.clone(), values }),
            }
        }
        table
    }

    fn columns(&mut self) -> Vec<(Term, Vec<Option<i128>>)> {
        self.numbers().into_iter().map(|term| (term.clone(), self.column(&term))).collect()
    }

    /// The distinct numbers of all states.
    pub fn scalars(&mut self) -> Vec<Scalar> {
        let (columns, rows) = (self.columns(), Vec::from_iter(0..self.states.len()));
        if rows.is_empty() { Vec::new() } else { self.table(&columns, &rows, &mut Vec::new()) }
    }

    pub fn relate_scalars(&mut self) {
        if self.states.is_empty() {
            return self.relate_blindly();
        }
        let mut columns = self.columns();
        let moving: Vec<Term> = columns
            .iter()
            .map(|column| column.0.clone())
            .filter(|term| self.is_moving(term) && term.size() < 5)
            .collect();
        let starts: Vec<Term> =
            moving.iter().filter_map(|term| self.start(term).filter(|start| start.mentions(&self.firsts()))).collect();
        columns.extend(starts.into_iter().map(|start| (start.clone(), self.column(&start))));
        let mut settled = Vec::new();
        for (case, truths) in [(Term::truth(true), vec![true; self.states.len()])].into_iter().chain(self.cases.clone())
        {
            let is_main = case.op == Op::Bool(true);
            let is_start =
                case.binary().is_some_and(|parts| parts.0 == Bin::Eq && self.cursors.first() == Some(parts.1));
            let rows: Vec<usize> = (0..truths.len()).filter(|&row| truths[row]).collect();
            let mut claims = Vec::new();
            let table = self.table(&columns, &rows, &mut claims);
            claims.retain(|claim| self.is_moving(claim) || claim.mentions(&self.used));
            let (exact, free) = self.equations(&table, is_main);
            claims.extend(exact);
            let mut claims: Vec<(Term, Tier)> = claims.into_iter().map(|claim| (claim, Tier::Likely)).collect();
            claims.extend(self.bounds(&table, &free));
            claims.extend(free.iter().flat_map(|&at| self.rates(&table, &table[at])).collect::<Vec<_>>());
            for (claim, tier) in claims {
                let is_new = is_main
                    || self.is_moving(&claim)
                        && !settled.contains(&claim)
                        && self.truths(&claim).contains(&Some(false));
                let is_about_case = case.binary().is_some() && claim.free().iter().all(|var| case.free().contains(var));
                if is_new && !is_start && !is_about_case {
                    let is_first = is_main
                        || case.binary().is_none()
                        || self.cursors.first().is_some_and(|cursor| case.has(cursor));
                    self.offer(&case.implies(&claim), if is_first { tier } else { Tier::Spare });
                    settled.push(claim);
                }
            }
        }
        for flag in self.parts().into_iter().filter(|part| self.program.ty(part).is("bool")) {
            let _ = self.offer(&flag, Tier::Likely) || self.offer(&flag.negated(), Tier::Likely);
        }
        for test in self.round.tests.clone().iter().flat_map(Term::conjuncts) {
            for offset in self
                .cursors
                .clone()
                .first()
                .into_iter()
                .flat_map(|cursor| [0, -1].map(|offset| (cursor.clone(), cursor.plus(offset))))
            {
                let shifted = test.replace(&offset.0, &offset.1).tidy();
                let _ =
                    self.offer_in_case(&shifted, Tier::Spare) || self.offer_in_case(&shifted.negated(), Tier::Spare);
            }
        }
    }

    /// Without states, the usual relations are left for the solver to sort out.
    fn relate_blindly(&mut self) {
        let numbers: Vec<Term> = self
            .numbers()
            .into_iter()
            .filter(|term| term.mentions(&self.used) && self.program.ty(term).is_integer())
            .take(8)
            .collect();
        for (at, own) in numbers.iter().enumerate().filter(|own| self.is_moving(own.1)).collect::<Vec<_>>() {
            let others = numbers
                .iter()
                .enumerate()
                .filter(|other| other.0 > at || other.0 != at && !self.is_moving(other.1))
                .map(|other| other.1.clone());
            for other in others.collect::<Vec<_>>().into_iter().chain(self.start(own)) {
                for op in [Bin::Eq, Bin::Le, Bin::Ge] {
                    self.offer(&own.bin(op, &other), Tier::Likely);
                }
            }
        }
    }

    /// The polynomial equations of a table, and the places in it of the changing numbers that no linear one fixes.
    fn equations(&self, table: &[Scalar], nonlinear: bool) -> (Vec<Term>, Vec<usize>) {
        let rows = table.first().map_or(0, |scalar| scalar.values.len());
        let (mut basis, mut terms, mut found, mut free) =
            (Basis::default(), vec![Term::int(1)], Vec::new(), Vec::new());
        basis.add(vec![1; rows.max(1)]);
        let mut order: Vec<usize> = (0..table.len()).collect();
        order.sort_by_key(|&at| {
            (table[at].moving, table[at].moving && at > 0 && table[at].term.callee().is_none_or(|name| name == "len"))
        });
        let mut independent = Vec::new();
        for at in order {
            terms.push(table[at].term.clone());
            match basis.add(residues(table[at].values.iter().copied())) {
                Some(coefficients) => {
                    let relation = equation(&terms, &coefficients);
                    // That a sum equals a definition does not bound it.
                    let is_defined = relation
                        .as_ref()
                        .is_none_or(|claim| claim.nodes().any(|node| self.program.resolve(node).is_some()));
                    free.extend((is_defined && table[at].moving).then_some(at));
                    found.extend(relation);
                }
                None => {
                    free.extend(table[at].moving.then_some(at));
                    independent.push(&table[at]);
                }
            }
        }
        let is_factor = |scalar: &&Scalar| {
            scalar.term.mentions(&self.used) || scalar.term.callee().is_some() || scalar.term.size() == 1
        };
        let factors: Vec<&Scalar> = independent.into_iter().rev().filter(is_factor).take(7).collect();
        let mut products = Vec::new();
        for (at, a) in factors.iter().enumerate().filter(|_| nonlinear && free.len() > 1) {
            let own = residues(a.values.iter().copied());
            products.extend(
                factors[at..]
                    .iter()
                    .map(|b| (a.term.bin(Bin::Mul, &b.term), product(&own, &residues(b.values.iter().copied())))),
            );
            if self.cursors.first() == Some(&a.term) {
                products
                    .push((a.term.bin(Bin::Mul, &a.term).bin(Bin::Mul, &a.term), product(&own, &product(&own, &own))));
            }
        }
        products.reverse();
        products.sort_by_key(|product| {
            product.0.size() > 3 && product.0.args[0].binary().is_some_and(|parts| parts.0 == Bin::Mul)
        });
        let linear = found.len();
        for (term, column) in products {
            // Further ones are mostly multiples of the first.
            if found.len() > linear && term.args[0].binary().is_some_and(|parts| parts.0 == Bin::Mul)
                || found.len() > linear + 2
            {
                break;
            }
            terms.push(term);
            let relation = basis.add(column).filter(|_| rows > 3 * basis.rank());
            // One that speaks only of products says that some factor is zero.
            let has_plain = |coefficients: &Vec<i128>| {
                coefficients.iter().zip(&terms).any(|(factor, term)| *factor != 0 && !is_nonlinear(term))
            };
            found.extend(
                relation
                    .filter(has_plain)
                    .and_then(|coefficients| equation(&terms, &coefficients))
                    .filter(|claim| self.is_moving(claim)),
            );
        }
        (found, free)
    }
}
