//! The variables that a function's contract and control depend on.

use crate::syntax::{Function, Op, Program, Term, Var};

/// Adds what decides the `live` variables in a piece of code. Says whether the code matters to them or to control.
fn spread(program: &Program, code: &Term, live: &mut Vec<Var>) -> bool {
    let inner = code.args.iter().fold(false, |matters, arg| spread(program, arg, live) | matters);
    let writes_live = program.written(code).iter().any(|place| place.root().is_none_or(|root| live.contains(root)));
    let needed: &[Term] = match &code.op {
        Op::If | Op::Match(_) if inner => &code.args[..1],
        Op::Loop(_) => &code.args[..1],
        Op::Let(pattern) if pattern.vars.iter().any(|var| live.contains(var)) => &code.args,
        Op::Index => &code.args,
        Op::Return | Op::Assert | Op::Assume | Op::Break(_) | Op::Continue(_) | Op::Try | Op::Opaque(_) => &code.args,
        _ if writes_live || code.is_method("set") || program.resolve(code).is_some() => &code.args,
        _ => return inner,
    };
    for var in needed.iter().flat_map(Term::free) {
        if !live.contains(&var) {
            live.push(var);
        }
    }
    true
}

/// A variable that is not among these matters at most to its own overflow.
pub fn live(program: &Program, function: &Function) -> Vec<Var> {
    let clauses = function.loops.iter().flat_map(|cycle| &cycle.clauses).flat_map(|clause| &clause.items);
    let result = function.body.iter().flat_map(|body| body.args.last());
    let stated = clauses.map(|item| &item.term).chain(result).flat_map(Term::free);
    let counters = function.loops.iter().flat_map(|cycle| cycle.counter.clone());
    let olds = function.olds.iter().map(|pair| pair.1.clone());
    let mut live: Vec<Var> = function.params.iter().cloned().chain(olds).chain(counters).chain(stated).collect();
    loop {
        let before = live.len();
        function.body.iter().for_each(|body| _ = spread(program, body, &mut live));
        if live.len() == before {
            return live;
        }
    }
}
