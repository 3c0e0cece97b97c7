//! What is known at each place of a function, read off the code before it.

use std::collections::BTreeMap;

use crate::run::Point;
use crate::syntax::{Bin, Function, Mode, Op, Program, Term, Ty, Var};

/// An executable expression as a specification. A call stands for what its contract says that it returns.
pub fn specify(program: &Program, code: &Term) -> Term {
    let Some(term) = code.pure() else { return Term::unnamed() };
    let rebuilt = term.rebuild(&mut |node| match (program.resolve(&node), node.callee().unwrap_or_default()) {
        (Some(callee), _) if callee.mode != Mode::Spec => {
            let sides = callee.ensures.iter().flat_map(Term::conjuncts).find_map(|clause| {
                let (_, left, right) = clause.binary().filter(|parts| matches!(parts.0, Bin::Eq | Bin::Iff))?;
                let is_result = |side: &Term| side.bare().var() == Some(&callee.result);
                let value = if is_result(left) { right } else { Some(left).filter(|_| is_result(right))? };
                Some(value.clone()).filter(|value| !value.mentions(std::slice::from_ref(&callee.result)))
            });
            let is_pure = program.written(&node).is_empty();
            sides
                .filter(|_| is_pure)
                .map_or_else(Term::unnamed, |value| value.substitute(&callee.arguments(&node.args)))
        }
        (Some(_), _) | (_, "" | "len") => node,
        (_, "clone" | "as_slice" | "to_vec" | "Ghost") if node.args.len() == 1 => node.args[0].clone(),
        (_, name) if matches!(node.op, Op::Method(_)) && program.viewed(&node.args[0]) != node.args[0] => match name {
            "is_empty" => node.args[0].length().bin(Bin::Eq, &Term::int(0)),
            "unicode_len" => program.viewed(&node.args[0]).length(),
            "get_char" => program.viewed(&node.args[0]).index(&node.args[1]),
            "contains" | "contains_key" => program.viewed(&node.args[0]).method(name, [node.args[1].bare()]),
            _ => Term::unnamed(),
        },
        (_, "new" | "with_capacity" | "iter") => Term::unnamed(),
        _ => node,
    });
    let is_executable = |node: &Term| matches!(&node.op, Op::List(name) if &**name == "vec");
    if rebuilt.nodes().any(is_executable) { Term::unnamed() } else { rebuilt.tidy() }
}

/// That two values are equal, by their views where they have them.
pub fn equal(program: &Program, left: &Term, right: &Term) -> Term {
    let (left, right) = (program.viewed(left), program.viewed(right));
    left.bin(if program.ty(&left).is_collection() { Bin::Same } else { Bin::Eq }, &right)
}

/// What must hold for a node of executable code to be safe, or for an assertion to pass.
pub fn check(program: &Program, node: &Term, exec: bool) -> Option<Term> {
    let arg = |at: usize| specify(program, &node.args[at]);
    let in_bounds = || arg(1).within(&Term::int(0), &arg(0).length());
    Some(match (&node.op, program.resolve(node)) {
        (Op::Assert, _) => node.args[0].clone(),
        (_, Some(callee)) if callee.mode != Mode::Spec => {
            let args: Vec<Term> = node
                .args
                .iter()
                .map(|arg| if arg.op == Op::Borrow(true) { arg.args[0].clone() } else { specify(program, arg) })
                .collect();
            Term::all(callee.requires.clone()).substitute(&callee.arguments(&args)).tidy()
        }
        _ if !exec => return None,
        (Op::Index, _) => in_bounds(),
        (Op::Method(_), _) if node.is_method("set") && node.args.len() == 3 => in_bounds(),
        (Op::Binary(op @ (Bin::Add | Bin::Sub | Bin::Mul)), _) => {
            let ty = program.type_in(node, Mode::Exec);
            let (value, limit) =
                (specify(program, node), |name: &str| Term::new(Op::Path(format!("{ty}::{name}").into()), []));
            let (above, below) = (limit("MIN").bin(Bin::Le, &value), value.bin(Bin::Le, &limit("MAX")));
            if ty.width()?.0 {
                above.bin(Bin::And, &below)
            } else if *op == Bin::Sub {
                above
            } else {
                below
            }
        }
        (Op::Binary(Bin::Div | Bin::Rem), _) if node.args[1].number().is_none() => arg(1).bin(Bin::Ne, &Term::int(0)),
        _ => return None,
    })
}

/// Whether control never gets past a piece of code.
pub fn diverges(code: &Term) -> bool {
    match code.op {
        Op::Return | Op::Break(_) | Op::Continue(_) => true,
        Op::Block => code.args.iter().any(diverges),
        Op::If => code.args[1..].iter().all(diverges),
        _ => false,
    }
}

#[derive(Default)]
pub struct Flow {
    /// The facts that surely hold at each site and loop head.
    pub known: BTreeMap<Point, Vec<Term>>,
    /// Every fact that held somewhere, in the order of the code.
    pub seen: Vec<Term>,
    /// How many of those come before each loop.
    pub seen_before: BTreeMap<usize, usize>,
    /// The value of each variable that is declared with one and never changes.
    pub definitions: Vec<(Var, Term)>,
    /// What must hold in the statement after each site.
    pub checks: Vec<(usize, Term)>,
    /// The sites from which the function returns, each with the result.
    pub returns: Vec<(usize, Term)>,
    /// The sites from which a loop is left by `break`.
    pub breaks: Vec<usize>,
    /// The sites after which something is pushed, each with the list and the item.
    pub pushes: Vec<(usize, Term, Term)>,
}

struct Walk<'p> {
    program: &'p Program,
    function: &'p Function,
    flow: Flow,
    facts: Vec<Term>,
    site: usize,
    changing: Vec<Var>,
}

impl Flow {
    pub fn new(program: &Program, function: &Function) -> Self {
        let Some(body) = &function.body else { return Self::default() };
        let mut walk = Walk {
            program,
            function,
            flow: Self::default(),
            facts: Vec::new(),
            site: 0,
            changing: program.changes(body),
        };
        let now: Vec<_> = function.olds.iter().map(|(param, first)| (first.clone(), param.term())).collect();
        for condition in &function.requires {
            walk.learn(&condition.substitute(&now));
            walk.learn(condition);
        }
        walk.code(body, true, function.mode == Mode::Exec);
        walk.flow
    }

    pub fn at(&self, point: Point) -> &[Term] {
        self.known.get(&point).map_or(&[], Vec::as_slice)
    }
}

impl Walk<'_> {
    fn learn(&mut self, fact: &Term) {
        for part in fact.conjuncts().into_iter().filter(|part| part.pure().is_some()) {
            if !self.facts.contains(&part) {
                self.facts.push(part.clone());
                self.flow.seen.push(part);
            }
        }
    }

    fn forget(&mut self, code: &Term) {
        let changed = self.program.changes(code);
        self.facts.retain(|fact| !fact.mentions(&changed));
    }

    /// Learns that `place` holds what `value` gives.
    fn define(&mut self, place: &Term, value: &Term) {
        let (program, spec) = (self.program, specify(self.program, value));
        if !spec.has(place) && !matches!(spec.op, Op::Tuple) {
            self.learn(&equal(program, place, &spec));
        }
        match (program.resolve(value), &value.op) {
            (Some(callee), _) if callee.mode != Mode::Spec && !value.has(place) => self.promise(callee, value, place),
            (_, Op::List(_)) => self.learn(&place.length().bin(Bin::Eq, &Term::int(value.args.len() as i128))),
            (_, Op::Repeat) => self.learn(&place.length().bin(Bin::Eq, &specify(program, &value.args[1]))),
            _ => {}
        }
    }

    /// Learns the postconditions of a call, but for those on values that it overwrote.
    fn promise(&mut self, callee: &Function, call: &Term, result: &Term) {
        let args = call
            .args
            .iter()
            .map(|arg| if arg.op == Op::Borrow(true) { arg.args[0].clone() } else { specify(self.program, arg) });
        let mut values = callee.arguments(&args.collect::<Vec<_>>());
        values.extend(
            callee.olds.iter().filter(|pair| pair.0.ty().is("&mut")).map(|pair| (pair.1.clone(), Term::unnamed())),
        );
        values.push((callee.result.clone(), result.clone()));
        callee.ensures.iter().for_each(|clause| self.learn(&clause.substitute(&values).tidy()));
    }

    /// Walks a branch that is taken under `condition`, and leaves the facts as they were.
    fn branch(&mut self, condition: &Term, code: &Term, last: bool, exec: bool) {
        let (facts, site) = (self.facts.clone(), self.site);
        self.learn(condition);
        self.code(code, last, exec);
        (self.facts, self.site) = (facts, site);
    }

    /// `last` says that the code's value is the function's result.
    fn code(&mut self, code: &Term, last: bool, exec: bool) {
        let (program, args) = (self.program, &code.args[..]);
        match &code.op {
            Op::Site(site) => {
                self.site = *site;
                self.flow.known.insert(Point::Site(*site), self.facts.clone());
            }
            Op::Block => {
                return args
                    .iter()
                    .enumerate()
                    .for_each(|(at, part)| self.code(part, last && at + 1 == args.len(), exec));
            }
            Op::Ghost => self.code(&args[0], false, false),
            Op::If => {
                self.code(&args[0], false, exec);
                let condition = specify(program, &args[0]);
                let branches = [(condition.clone(), &args[1]), (condition.negated(), &args[2])];
                branches.iter().for_each(|(taken, branch)| self.branch(taken, branch, last, exec));
                branches.iter().filter(|branch| diverges(branch.1)).for_each(|(taken, _)| self.learn(&taken.negated()));
                return self.forget(code);
            }
            Op::Match(_) => {
                self.code(&args[0], false, exec);
                args[1..].chunks(2).for_each(|arm| self.branch(&specify(program, &arm[0]), &arm[1], last, exec));
                return self.forget(code);
            }
            Op::Loop(number) => {
                let (cycle, over) = (&self.function.loops[*number], &args[0]);
                self.forget(code);
                self.flow.known.insert(Point::Head(*number), self.facts.clone());
                self.flow.seen_before.insert(*number, self.flow.seen.len());
                let condition = match &cycle.counter {
                    Some(counter) if over.op == Op::Range => {
                        counter.term().within(&specify(program, &over.args[0]), &specify(program, &over.args[1]))
                    }
                    Some(_) => Term::truth(true),
                    None => specify(program, over),
                };
                self.branch(&condition, &args[1], false, exec);
                if !cycle.breaks && cycle.counter.is_none() {
                    self.learn(&condition.negated());
                }
            }
            Op::Bind(..) => {}
            _ => self.plain(code, exec),
        }
        if last && !diverges(code) {
            self.flow.returns.push((self.site, specify(program, code)));
        }
    }

    /// Code whose parts run one after the other.
    fn plain(&mut self, code: &Term, exec: bool) {
        let (program, args) = (self.program, &code.args[..]);
        if !matches!(code.op, Op::Assert | Op::Assume) {
            args.iter().for_each(|arg| self.code(arg, false, exec));
        }
        let checks = check(program, code, exec).filter(|check| check.op != Op::Bool(true) && check.pure().is_some());
        self.flow.checks.extend(checks.map(|check| (self.site, check)));
        let written: Vec<Var> = program.written(code).into_iter().filter_map(Term::root).cloned().collect();
        self.facts.retain(|fact| !fact.mentions(&written));
        match (&code.op, args) {
            (Op::Let(pattern), [value, ..]) => {
                for (var, part) in pattern.pat.parts(value).unwrap_or_default() {
                    self.define(&var.term(), &part);
                    if !self.changing.contains(&var) && specify(program, &part).pure().is_some() {
                        self.flow.definitions.push((var, specify(program, &part).substitute(&self.flow.definitions)));
                    }
                }
            }
            (Op::Assign, [place, value]) if !value.mentions(&written) => self.define(place, value),
            (Op::Assert | Op::Assume, [claim, ..]) => self.learn(claim),
            (Op::Return, [value]) => self.flow.returns.push((self.site, specify(program, value))),
            (Op::Break(_), _) => self.flow.breaks.push(self.site),
            (Op::Method(_), [list, item]) if code.is_method("push") && program.ty(list).is_list() => {
                self.flow.pushes.push((self.site, program.viewed(list), specify(program, item)));
            }
            _ => {
                let callee = program
                    .resolve(code)
                    .filter(|callee| callee.mode != Mode::Spec && callee.result.ty() == Ty::named("()"));
                callee.into_iter().for_each(|callee| self.promise(callee, code, &Term::unit()));
            }
        }
    }
}
