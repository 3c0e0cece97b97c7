//! Drops the quantified assertions that seem least to do with the last one. If the rest is unsatisfiable, so is the whole.

use proofmend_search::relevance::{Fact, dispensable};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::script::{Context, Kind, Token, commands, tokens};

/// The context with only `keep` of its quantified assertions besides the last, unless it has no more than that.
pub fn sift(context: &Context, keep: usize) -> Option<Context> {
    let all = commands(context.body()).0;
    let (mut definitions, mut assertions) = (FxHashMap::<&[u8], Vec<&[u8]>>::default(), Vec::new());
    for (number, command) in all.iter().enumerate() {
        let mut words =
            tokens(command.body()).filter_map(|token| if let Token::Atom(word) = token { Some(word) } else { None });
        let head = words.next()?;
        let name = if command.kind == Kind::Assertion { None } else { words.next() };
        let (mut seen, mut costly) = (FxHashSet::default(), false);
        let words = words.inspect(|word| costly |= matches!(*word, b"forall" | b"exists"));
        let symbols: Vec<&[u8]> = words.filter(|word| definitions.contains_key(word) && seen.insert(*word)).collect();
        match name {
            None => assertions.push((number, Fact { symbols, costly })),
            Some(name) if !head.ends_with(b"sort") && !head.starts_with(b"declare-data") => {
                drop(definitions.insert(name, symbols))
            }
            Some(_) => {}
        }
    }
    let goal = assertions.pop()?.1.symbols;
    let (numbers, facts): (Vec<usize>, Vec<Fact<&[u8]>>) = assertions.into_iter().unzip();
    let dropped = dispensable(&facts, &goal, |symbol| definitions[symbol].clone(), keep, 0);
    let dropped: FxHashSet<usize> = dropped.into_iter().map(|at| numbers[at]).collect();
    let kept = all.iter().enumerate().filter(|(number, _)| !dropped.contains(number));
    (!dropped.is_empty()).then(|| context.with_body(kept.flat_map(|(_, command)| command.body()).copied().collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_axiom_about_the_goals_symbols_stays_with_all_plain_facts() {
        let declarations = "(declare-fun f (Int) Int)(declare-fun g (Int) Int)(define-fun h ((x Int)) Int (f x))";
        let [of_f, of_g] = ["f", "g"].map(|name| format!("(assert (forall ((x Int)) (> ({name} x) 0)))"));
        let rest = "(assert (= (g 1) 2))(assert (exists ((y Int)) (< (h y) 0)))";
        let context = Context::default().with_body(format!("{declarations}{of_f}{of_g}{rest}").into());
        let sifted = |keep| sift(&context, keep).map(|context| String::from_utf8(context.body().to_vec()).unwrap());
        assert_eq!(sifted(1), Some(format!("{declarations}{of_f}{rest}")));
        assert_eq!((sifted(0), sifted(2)), (Some(format!("{declarations}{rest}")), None));
    }
}
