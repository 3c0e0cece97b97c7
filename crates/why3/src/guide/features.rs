//! Goals as numbers.

use super::sequent::Sequent;
use super::term::{Kind, Term};

/// Where4's features of a goal's formula, under the names of its data. The first 19 follow [`Kind`].
pub const WHERE4: [&str; 28] = [
    "and",
    "or",
    "not",
    "impl",
    "iff",
    "if",
    "case",
    "let",
    "as",
    "eps",
    "func",
    "forall",
    "exists",
    "var",
    "true",
    "false",
    "int",
    "float",
    "wild",
    "zero_ar",
    "depth",
    "size",
    "n_quants",
    "n_preds",
    "n_branches",
    "n_ops",
    "divisor",
    "avg_op_arity",
];
/// How many features [`of_sequent`] gives.
pub const COUNT: usize = WHERE4.len() + 2 * THEORIES + 17;
const THEORIES: usize = 7;

/// The values of [`WHERE4`].
pub fn where4(goal: &Term) -> Vec<f32> {
    use Kind::*;
    let (mut counts, mut nullary, mut arity) = ([0.0; 19], 0.0, 0.0);
    for part in goal.parts() {
        counts[part.kind as usize] += 1.0;
        nullary += f32::from(part.kind == Apply && part.arguments.is_empty());
        arity += part.arguments.len() as f32;
    }
    let sum = |kinds: &[Kind]| kinds.iter().map(|&kind| counts[kind as usize]).sum::<f32>();
    let (size, leaves) = (counts.iter().sum::<f32>(), sum(&[Variable, True, False, Integer, Real, Wildcard]));
    let (quantifiers, divisor) = (sum(&[Forall, Exists]), sum(&[And, Or, Implies, Let, Apply, Not]));
    let derived = [size, quantifiers, sum(&[Case, If, Iff]), nullary + leaves, size - quantifiers - leaves, divisor];
    [&counts[..], &[nullary, goal.depth() as f32], &derived, &[arity / divisor.max(1.0)]].concat()
}

/// Counts of products of unknowns, divisions, lookups, updates, bit operations, constructors and closures.
fn theories<'a, 't: 'a>(terms: impl Iterator<Item = &'a Term<'t>>) -> [f32; THEORIES] {
    let mut counts = [0.0; THEORIES];
    for part in terms.flat_map(Term::parts) {
        let theory = match part.operator().trim_end_matches(|c: char| c.is_ascii_digit()) {
            "*" | "*." if part.arguments.iter().all(|factor| !matches!(factor.kind, Kind::Integer | Kind::Real)) => 0,
            "div" | "mod" | "/" | "power" => 1,
            "[]" | "@" => 2,
            "[<-]" | "[..]" => 3,
            head if head.starts_with("bw_")
                || ["lsl", "lsr", "lsl_bv", "lsr_bv", "nth_bv", "ule", "ult"].contains(&head) =>
            {
                4
            }
            head if head.starts_with(char::is_uppercase) => 5,
            "fun" => 6,
            _ => continue,
        };
        counts[theory] += 1.0;
    }
    counts
}

/// Where4's features, and those of the context.
pub fn of_sequent(sequent: &Sequent) -> Vec<f32> {
    let Sequent { goal, facts, constants, definitions, algebraic_types, inductive_predicates } = sequent;
    let formulas = || facts.iter().map(|fact| &fact.formula);
    let symbols: Vec<&str> = goal.symbols().filter(|symbol| symbol.starts_with(char::is_alphabetic)).collect();
    let used = || definitions.iter().filter(|definition| symbols.contains(&definition.name));
    let conclusion = goal.conclusion();
    let binders = || goal.parts().flat_map(|part| &part.binders).chain(constants);
    let counts = [
        facts.len(),
        formulas().filter(|formula| formula.is_quantified()).count(),
        formulas().filter(|formula| formula.has(Kind::Exists)).count(),
        formulas().map(|formula| formula.parts().count()).sum(),
        formulas().filter(|formula| formula.symbols().any(|symbol| symbol == conclusion.head)).count(),
        constants.len(),
        binders().filter(|binder| binder.1 == "int").count(),
        binders().filter(|binder| super::moves::may_be_algebraic(sequent, binder.1)).count(),
        definitions.len(),
        algebraic_types.len(),
        used().count(),
        used().filter(|definition| definition.is_recursive()).count(),
        used()
            .filter(|definition| definition.words.contains(&"forall") || definition.words.contains(&"exists"))
            .count(),
        inductive_predicates.iter().filter(|name| symbols.contains(name)).count(),
        usize::from(conclusion.operator() == "="),
        usize::from(conclusion.kind == Kind::Apply && conclusion.head.starts_with(char::is_alphabetic)),
        usize::from(conclusion.kind == Kind::And),
    ];
    let mut features = where4(goal);
    features.extend(theories([goal].into_iter()).into_iter().chain(theories(formulas())));
    features.extend(counts.map(|count| count as f32));
    features
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn where4s_features_follow_their_definitions() {
        let goal = Term::parse("forall x:int. let y = x + 1 in match c with | _ -> y > 0.5 \\/ true end").unwrap();
        let values = where4(&goal);
        let of = |name: &str| values[WHERE4.iter().position(|&other| other == name).unwrap()];
        let counted = ["forall", "let", "case", "or", "func", "zero_ar", "var", "int", "float", "wild", "true", "and"];
        assert_eq!(counted.map(of), [1.0, 1.0, 1.0, 1.0, 3.0, 1.0, 2.0, 1.0, 1.0, 1.0, 1.0, 0.0]);
        let derived = ["depth", "size", "n_quants", "n_preds", "n_branches", "n_ops", "divisor", "avg_op_arity"];
        assert_eq!(derived.map(of), [6.0, 13.0, 1.0, 1.0, 7.0, 6.0, 5.0, 2.4]);
        assert_eq!(of_sequent(&Sequent::parse(super::super::sequent::EXAMPLE).unwrap()).len(), COUNT);
    }
}
