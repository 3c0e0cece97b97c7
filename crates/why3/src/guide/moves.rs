//! The transformations that a goal's shape calls for.

use super::relevance::Sieve;
use super::sequent::Sequent;
use super::term::{Kind, Term};
use crate::proof::Step;

/// Types of the standard library that have no constructors to do induction on.
const FLAT_TYPES: [&str; 15] = [
    "int", "real", "bool", "array", "map", "ref", "set", "fset", "seq", "bag", "matrix", "string", "char", "fmap",
    "unit",
];
const REPHRASINGS: [&str; 5] = [
    "eliminate_definition",
    "simplify_trivial_quantification",
    "abstract_quantifiers",
    "eliminate_algebraic",
    "remove_triggers",
];
/// The most candidates of one sort.
const EACH: usize = 3;

/// The sorts of step that the models tell apart. A model's features follow this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Split,
    Introduce,
    TypeInduction,
    InductionOnVariable,
    PredicateInduction,
    Inversion,
    IntegerInduction,
    Inline,
    InlineAll,
    SplitAll,
    Compute,
    Destruct,
    /// A case split or a cut.
    Case,
    /// A term for a quantifier, of the goal or of a hypothesis.
    Witness,
    /// The same goal in other words, which provers may find easier.
    Rephrase,
    KeepFacts,
    DropFacts,
    /// A step that the user's session has, or none at all.
    Given,
}

impl Sort {
    pub const COUNT: usize = Self::Given as usize + 1;
    pub const INDUCTIONS: [Self; 4] =
        [Self::TypeInduction, Self::InductionOnVariable, Self::PredicateInduction, Self::IntegerInduction];
}

/// What a candidate does.
#[derive(Debug, Clone, PartialEq)]
pub enum Plan {
    /// These steps, of which all but the last leave one goal.
    Steps(Vec<Step>),
    /// Drops facts, which takes a look at the whole context.
    Sift(Sieve),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    pub sort: Sort,
    /// Tells the candidates of a sort apart. The likelier ones have low numbers.
    pub variant: usize,
    pub plan: Plan,
}

impl Candidate {
    pub fn split() -> Self {
        Self { sort: Sort::Split, variant: 0, plan: Plan::Steps(vec![Step::new("split_vc", &[])]) }
    }
}

pub fn may_be_algebraic(sequent: &Sequent, of_type: &str) -> bool {
    let head = of_type.split(' ').next().unwrap_or_default();
    let flat =
        FLAT_TYPES.contains(&head.trim_end_matches(|c: char| c.is_ascii_digit())) || head.starts_with(['\'', '(']);
    sequent.algebraic_types.contains(&head) || !flat && !of_type.contains("->") && head.len() > 2
}

/// A term as one argument of a transformation.
fn argument(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn is_closed(term: &Term) -> bool {
    !term.has(Kind::Variable)
}

/// The indices of the lookups in a term.
fn indices<'a, 't>(term: &'a Term<'t>) -> impl Iterator<Item = &'a Term<'t>> {
    term.parts()
        .filter(|part| ["[]", "@", "nth"].contains(&part.head))
        .flat_map(|lookup| &lookup.arguments[1.min(lookup.arguments.len())..])
}

struct Proposer<'s, 't> {
    sequent: &'s Sequent<'t>,
    found: Vec<Candidate>,
}

impl<'t> Proposer<'_, 't> {
    fn offer(&mut self, sort: Sort, variant: usize, steps: Vec<Step>) {
        let plan = Plan::Steps(steps);
        if !self.found.iter().any(|other| other.plan == plan) {
            self.found.push(Candidate { sort, variant, plan });
        }
    }

    fn plain(&mut self, sort: Sort, name: &str, applies: bool) {
        if applies {
            self.offer(sort, 0, vec![Step::new(name, &[])]);
        }
    }

    /// The goal and the hypotheses about its constants, the latest first.
    fn nearby(&self) -> impl Iterator<Item = &Term<'t>> {
        let is_local = |formula: &&Term| {
            formula.symbols().any(|symbol| self.sequent.constants.iter().any(|known| known.0 == symbol))
        };
        [&self.sequent.goal]
            .into_iter()
            .chain(self.sequent.facts.iter().rev().map(|fact| &fact.formula).filter(is_local))
    }

    /// The constants of a fitting type, first those that functions of the goal are applied to.
    fn subjects(&self, fits: impl Fn(&str) -> bool) -> Vec<&'t str> {
        let weight = |name: &str| {
            let passes =
                |part: &&Term| part.arguments.iter().any(|inner| inner.head == name && inner.arguments.is_empty());
            let worth = |part: &Term| match self.sequent.definition(part.head) {
                Some(definition) if definition.is_recursive() => 4,
                _ => 1 + usize::from(part.head.starts_with(char::is_lowercase)),
            };
            let within = |term: &Term| term.parts().filter(passes).map(worth).sum::<usize>();
            3 * within(&self.sequent.goal) + self.nearby().take(4).map(within).sum::<usize>()
        };
        let constants = self.sequent.constants.iter().rev().take(12).filter(|constant| fits(constant.1));
        let mut weighed: Vec<_> =
            constants.map(|constant| (weight(constant.0), constant.0)).filter(|one| one.0 > 0).collect();
        weighed.sort_by_key(|one| std::cmp::Reverse(one.0));
        weighed.into_iter().take(EACH).map(|one| one.1).collect()
    }

    /// Offers an induction as it is, and with the other constants of the goal made general first.
    fn induction(&mut self, sort: Sort, rank: usize, fixed: &[&str], step: Step) {
        let mentioned = |name: &&str| {
            !fixed.contains(name) && self.nearby().take(4).any(|term| term.symbols().any(|symbol| symbol == *name))
        };
        let others: Vec<&str> =
            self.sequent.constants.iter().rev().take(6).map(|constant| constant.0).filter(mentioned).collect();
        if !others.is_empty() {
            self.offer(sort, 2 * rank + 1, vec![Step::new("revert", &[&others.join(",")]), step.clone()]);
        }
        self.offer(sort, 2 * rank, vec![step]);
    }

    /// What the hypotheses compare a constant with: each bound, and whether it is a lower one.
    fn bounds(&self, name: &str) -> Vec<(&'t str, bool)> {
        let mut bounds = Vec::new();
        for fact in self.nearby().skip(1).filter(|fact| !fact.is_quantified()).flat_map(Term::parts) {
            let (low, high, strict) = match (fact.operator(), &fact.arguments[..]) {
                ("<=" | "<", [low, high]) | (">=" | ">", [high, low]) => (low, high, fact.operator().len() == 1),
                _ => continue,
            };
            match (&high.arguments[..], high.operator()) {
                _ if high.text == name => bounds.push((low.text, true)),
                ([last, one], "+") if low.text == name && strict && one.text == "1" => bounds.push((last.text, false)),
                _ if low.text == name && !strict => bounds.push((high.text, false)),
                _ => {}
            }
        }
        bounds
    }

    fn inductions(&mut self) {
        let sequent = self.sequent;
        let goal = &sequent.goal;
        let bound = || goal.parts().filter(|part| part.kind == Kind::Forall).flat_map(|part| &part.binders);
        let has_data = goal.kind == Kind::Forall && bound().any(|binder| may_be_algebraic(sequent, binder.1));
        self.plain(Sort::TypeInduction, "induction_ty_lex", has_data);
        let is_predicate = |term: &Term| {
            let is_plain =
                sequent.definition(term.head).is_some() && !sequent.inductive_predicates.contains(&term.head);
            term.kind == Kind::Apply
                && term.head.starts_with(char::is_lowercase)
                && !term.arguments.is_empty()
                && !is_plain
        };
        let premises = goal.parts().filter(|part| part.kind == Kind::Implies).map(|part| &part.arguments[0]);
        let assumes = premises.flat_map(|premise| [premise].into_iter().chain(&premise.arguments)).any(is_predicate);
        self.plain(Sort::PredicateInduction, "induction_pr", assumes);
        self.plain(Sort::Inversion, "inversion_pr", assumes);
        for (rank, fact) in
            sequent.facts.iter().rev().take(6).filter(|fact| is_predicate(&fact.formula)).take(2).enumerate()
        {
            let fixed: Vec<&str> = fact.formula.symbols().collect();
            let free =
                sequent.constants.iter().rev().take(6).map(|constant| constant.0).filter(|name| !fixed.contains(name));
            let free: Vec<&str> = free.filter(|name| goal.symbols().any(|symbol| symbol == *name)).collect();
            let (free, with) = (free.join(","), if free.is_empty() { 1 } else { 3 });
            self.offer(
                Sort::PredicateInduction,
                1 + rank,
                vec![Step::new("induction_arg_pr", &[fact.name, "with_gen", &free][..with])],
            );
            self.offer(Sort::Inversion, 1 + rank, vec![Step::new("inversion_arg_pr", &[fact.name])]);
        }
        for (rank, name) in self.subjects(|of_type| may_be_algebraic(sequent, of_type)).into_iter().enumerate() {
            self.induction(Sort::InductionOnVariable, rank, &[name], Step::new("induction_arg_ty_lex", &[name]));
        }
        let matched =
            self.nearby().flat_map(Term::parts).filter(|part| part.kind == Kind::Case).map(|part| &part.arguments[0]);
        let mut parts: Vec<&str> = matched.filter(|term| is_closed(term)).map(|term| term.text).take(2).collect();
        parts.extend(self.subjects(|of_type| may_be_algebraic(sequent, of_type) || of_type.starts_with('(')));
        for (rank, part) in parts.into_iter().take(EACH).enumerate() {
            self.offer(Sort::Destruct, rank, vec![Step::new("destruct_term_subst", &[&argument(part)])]);
        }
        for (rank, name) in self.subjects(|of_type| of_type == "int").into_iter().enumerate() {
            let base = self.bounds(name).into_iter().find(|bound| bound.1).map_or("0", |bound| bound.0);
            let step = Step::new("induction", &[name, "from", &argument(base)][..if base == "0" { 1 } else { 3 }]);
            self.induction(Sort::IntegerInduction, rank, &[name, base], step);
            // Recursion that moves the low end of a range up calls for induction on the range's length.
            if sequent.constants.contains(&(base, "int")) {
                let measure = Step::new("pose", &["range'length", &format!("({name} + (- {base}))")]);
                self.offer(
                    Sort::IntegerInduction,
                    1,
                    vec![measure, Step::new("revert", &[base]), Step::new("induction", &["range'length"])],
                );
            }
        }
    }

    /// Splits on a condition of the goal, or on whether an index is the new end of its range or the place of an update.
    fn cases(&mut self) {
        let goal = &self.sequent.goal;

        let tests = goal
            .parts()
            .filter(|part| part.kind == Kind::If)
            .map(|part| &part.arguments[0])
            .filter(|term| is_closed(term));
        let mut conditions: Vec<String> = tests.map(|test| test.text.to_owned()).take(1).collect();
        let integers =
            self.sequent.constants.iter().rev().filter(|constant| constant.1 == "int").map(|constant| constant.0);
        for index in integers.take(2).filter(|name| goal.symbols().any(|symbol| symbol == *name)) {
            let updates = self.nearby().flat_map(Term::parts).filter(|part| part.head == "[<-]");
            let updated = updates
                .filter_map(|update| update.arguments.get(1))
                .filter(|term| is_closed(term))
                .map(|place| place.text)
                .take(1);
            let mut ends = self.bounds(index);
            ends.sort_by_key(|bound| bound.1);
            let pivots = ends.into_iter().map(|bound| bound.0).take(1).chain(updated).filter(|pivot| *pivot != index);
            conditions.extend(pivots.map(|pivot| format!("{index} = {pivot}")));
        }
        for (rank, condition) in conditions.iter().take(EACH).enumerate() {
            self.offer(Sort::Case, rank, vec![Step::new("case", &[&format!("({})", argument(condition))])]);
        }
        // Sequences, sets and bags are equal if their elements are, but provers must be told to look.
        if let ("=", [left, right]) = (goal.operator(), &goal.arguments[..])
            && [left, right]
                .iter()
                .all(|side| side.kind == Kind::Apply && !["+", "-", "*", "length"].contains(&side.operator()))
        {
            let [left, right] = [left, right].map(|side| argument(side.text));
            self.offer(Sort::Case, EACH + 1, vec![Step::new("assert", &[&format!("({left} == {right})")])]);
        }
    }

    /// Terms for quantifiers that provers cannot find by matching.
    fn instances(&mut self) {
        let (Sequent { goal, constants, facts, .. }, mut steps) = (self.sequent, Vec::new());
        let of_type = |wanted: &'t str| {
            constants.iter().rev().filter(move |constant| constant.1 == wanted).map(|constant| constant.0)
        };
        if let (Kind::Exists, Some((_, wanted))) = (goal.kind, goal.binders.first()) {
            let fitting = of_type(wanted).take(EACH).chain((*wanted == "int").then_some("0"));
            steps.extend(fitting.enumerate().map(|(rank, name)| (rank, Step::new("exists", &[name]))));
        }
        let general = || facts.iter().rev().filter(|fact| fact.formula.kind == Kind::Forall);
        // A hypothesis of induction holds for all smaller numbers, and is mostly needed for the one before.
        for fact in general().take(3).filter(|fact| fact.name.starts_with("Hrec")) {
            let bounds =
                fact.formula.parts().find(|part| part.operator() == "<").and_then(|below| below.arguments.get(1));
            steps.extend(
                bounds.map(|bound| (0, Step::new("instantiate", &[fact.name, &format!("({} + (- 1))", bound.text)]))),
            );
        }
        let mut instances = Vec::new();
        for fact in general().take(6).filter(|fact| fact.formula.binders[0].1 == "int") {
            let is_variable = |term: &Term| term.kind == Kind::Variable && term.head == fact.formula.binders[0].0;
            // An index with arithmetic in it is solved for the variable. Inlining may have removed subtraction.
            let solved = |index: &Term, known: &str| match (index.operator(), &index.arguments[..]) {
                ("+", [x, offset] | [offset, x]) if is_variable(x) && is_closed(offset) => {
                    Some(format!("{known} + (- {})", offset.text))
                }
                ("-", [x, offset]) if is_variable(x) && is_closed(offset) => Some(format!("{known} + {}", offset.text)),
                ("-", [offset, x]) if is_variable(x) && is_closed(offset) => {
                    Some(format!("{} + (- {known})", offset.text))
                }
                _ => None,
            };
            let known = indices(goal).filter(|index| is_closed(index)).take(2);
            let mut terms: Vec<String> =
                known.filter_map(|known| indices(&fact.formula).find_map(|index| solved(index, known.text))).collect();
            if indices(&fact.formula).next().is_none() || fact.formula.has(Kind::Exists) {
                terms.extend(
                    of_type("int").find(|name| goal.symbols().any(|symbol| symbol == *name)).map(str::to_owned),
                );
            }
            instances.extend(
                terms.iter().map(|term| Step::new("instantiate", &[fact.name, &format!("({})", argument(term))])),
            );
        }
        steps.extend((EACH + 1..).zip(instances).take(EACH));
        let concludes = |fact: &&super::sequent::Fact| {
            fact.formula.conclusion().head == goal.head && goal.head.starts_with(char::is_alphabetic)
        };
        steps.extend(
            (2 * EACH + 1..).zip(general().filter(concludes).map(|fact| Step::new("apply", &[fact.name]))).take(2),
        );
        steps.into_iter().for_each(|(variant, step)| self.offer(Sort::Witness, variant, vec![step]));
    }
}

/// The candidates for a goal. One that could not be parsed can still be split.
pub fn propose(sequent: Option<&Sequent>) -> Vec<Candidate> {
    let split = Candidate::split();
    let Some(sequent) = sequent else { return vec![split] };
    let (goal, mut proposer) = (&sequent.goal, Proposer { sequent, found: vec![split] });
    let opens = matches!(goal.kind, Kind::Forall | Kind::Implies | Kind::Let);
    let applies = goal.parts().any(|part| {
        part.head.starts_with(char::is_lowercase) && part.kind == Kind::Apply && !part.arguments.is_empty()
    });
    proposer.plain(Sort::Introduce, "introduce_premises", opens && goal.has(Kind::And));
    proposer.plain(Sort::Inline, "inline_goal", applies);
    proposer.plain(Sort::Compute, "compute_in_goal", true);
    proposer.inductions();
    if !opens {
        let branches = proposer
            .nearby()
            .any(|term| [Kind::Or, Kind::If, Kind::Case, Kind::Iff].iter().any(|&kind| term.has(kind)));
        let equates =
            proposer.nearby().skip(1).any(|fact| fact.operator() == "=" && fact.arguments[0].arguments.is_empty());
        proposer.plain(Sort::SplitAll, "split_all_full", branches);
        proposer.plain(Sort::Rephrase, "subst_all", equates);
        for (variant, name) in REPHRASINGS.iter().enumerate() {
            proposer.offer(Sort::Rephrase, 1 + variant, vec![Step::new(name, &[])]);
        }
        proposer.instances();
        proposer.plain(Sort::InlineAll, "inline_all", applies || !sequent.definitions.is_empty());
        if proposer.nearby().skip(1).any(|fact| sequent.definition(fact.head).is_some()) {
            proposer.offer(
                Sort::InlineAll,
                1,
                vec![Step::new("inline_all", &[]), Step::new("split_premise_right", &[])],
            );
        }
        proposer.cases();
        let sieves =
            [(6, 0), (12, 0), (2, 0), (20, 0), (4, 1), (9, 2)].map(|(keep, seed)| Sieve { keep, seed, locally: false });
        let local = [(3, 0), (7, 0), (0, 0), (5, 1)].map(|(keep, seed)| Sieve { keep, seed, locally: true });
        for (sort, sieves) in [(Sort::KeepFacts, &sieves[..]), (Sort::DropFacts, &local[..])] {
            proposer.found.extend(sieves.iter().enumerate().map(|(variant, &sieve)| Candidate {
                sort,
                variant,
                plan: Plan::Sift(sieve),
            }));
        }
    }
    proposer.found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_come_from_the_context() {
        let sequent = Sequent::parse(super::super::sequent::EXAMPLE).unwrap();
        let script = |candidate: Candidate| match candidate.plan {
            Plan::Steps(steps) => steps.iter().map(|step| step.command().to_string()).collect::<Vec<_>>().join("; "),
            Plan::Sift(_) => String::new(),
        };
        let scripts: Vec<String> = propose(Some(&sequent)).into_iter().map(script).collect();
        for wanted in
            ["induction_arg_ty_lex u", "revert j,n; induction_arg_ty_lex u", "induction n from 1", "case (j = n)"]
        {
            assert!(scripts.iter().any(|script| script == wanted), "{wanted} is not in {scripts:?}");
        }
        assert!(!scripts.iter().any(|script| script == "induction_ty_lex" || script == "induction u"));
    }
}
