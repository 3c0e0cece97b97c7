//! One round of a loop, in terms of the values at its head.

use super::Subject;
use super::flow::{check, diverges, specify};
use crate::run::Machine;
use crate::syntax::{Bin, Function, Op, Program, Term, Var};

/// The largest term that is kept for a variable's value.
const LARGEST: usize = 150;

/// An element that is stored.
pub struct Write {
    pub list: Term,
    /// `None` for a push.
    pub at: Option<Term>,
    pub value: Term,
    pub condition: Term,
}

#[derive(Default)]
pub struct Round {
    /// The condition of the loop.
    pub guard: Option<Term>,
    /// The variables that are not at the end what they were at the head.
    pub values: Vec<(Var, Term)>,
    pub writes: Vec<Write>,
    /// The conditions of its branches.
    pub tests: Vec<Term>,
    /// What must hold on the way, each under its condition.
    pub checks: Vec<Term>,
    /// The conditions under which it is left midway.
    pub exits: Vec<Term>,
    /// The elements that it reads.
    pub reads: Vec<Term>,
    path: Vec<Term>,
    definitions: Vec<(Var, Term)>,
}

impl Round {
    pub fn new(subject: &Subject, number: usize) -> Self {
        let (program, function) = (subject.program, subject.function);
        let (node, cycle) = (function.loop_node(number), &function.loops[number]);
        let mut round = Self { definitions: subject.flow.definitions.clone(), ..Self::default() };
        let over = &node.args[0];
        let list =
            specify(program, if over.is_method("iter") || over.is_method("into_iter") { &over.args[0] } else { over });
        let guard = match &cycle.counter {
            Some(counter) if over.op == Op::Range => counter.term().bin(Bin::Lt, &specify(program, &over.args[1])),
            Some(counter) => {
                let item = list.bare().index(&counter.term());
                round.values.extend(cycle.binds.iter().flat_map(|pattern| pattern.pat.parts(&item)).flatten());
                round.reads.push(item);
                counter.term().bin(Bin::Lt, &list.bare().length())
            }
            None => {
                round.run(program, function, over, true);
                list
            }
        };
        round.guard = Some(guard).filter(|guard| guard.op != Op::Bool(true));
        round.run(program, function, &node.args[1], true);
        round.values.extend(cycle.counter.iter().map(|counter| (counter.clone(), counter.term().plus(1))));
        round
    }

    /// What a term at the end of the round is at its head.
    pub fn stepped(&self, term: &Term) -> Term {
        term.substitute(&self.values).tidy()
    }

    fn value(&self, program: &Program, code: &Term) -> Term {
        self.stepped(&specify(program, code))
    }

    fn set(&mut self, var: &Var, value: Term) {
        self.values.retain(|known| known.0 != *var);
        self.values.push((var.clone(), if value.size() > LARGEST { Term::unnamed() } else { value }));
    }

    fn store(&mut self, program: &Program, list: &Term, at: Option<&Term>, item: &Term) {
        let (at, value) = (at.map(|at| self.value(program, at)), self.value(program, item));
        let before = program.viewed(&self.stepped(list));
        let after =
            at.as_ref().map_or_else(|| before.method("push", [&value]), |at| before.method("update", [at, &value]));
        list.root()
            .into_iter()
            .for_each(|root| self.set(root, if list.bare().var().is_some() { after.clone() } else { Term::unnamed() }));
        self.writes.push(Write { list: list.bare().clone(), at, value, condition: Term::all(self.path.clone()) });
    }

    fn branches(&mut self, program: &Program, function: &Function, code: &Term, exec: bool) {
        let (condition, before, depth) = (self.value(program, &code.args[0]), self.values.clone(), self.path.len());
        // A condition on constants is no branch at all.
        if let Some(truth) = Machine::new(program, function).holds(&condition.substitute(&self.definitions)) {
            return self.run(program, function, &code.args[if truth { 1 } else { 2 }], exec);
        }
        self.tests.push(condition.clone());
        let [yes, no] =
            [(condition.clone(), &code.args[1]), (condition.negated(), &code.args[2])].map(|(taken, branch)| {
                self.path.push(taken);
                self.run(program, function, branch, exec);
                self.path.truncate(depth);
                std::mem::replace(&mut self.values, before.clone())
            });
        match (diverges(&code.args[1]), diverges(&code.args[2])) {
            (true, _) => (self.values, _) = (no, self.path.push(condition.negated())),
            (_, true) => (self.values, _) = (yes, self.path.push(condition)),
            _ => {
                for (var, _) in yes.iter().chain(&no) {
                    let [yes, no] = [&yes, &no].map(|values| var.term().substitute(values));
                    self.set(var, if yes == no { yes } else { Term::new(Op::If, [condition.clone(), yes, no]) });
                }
            }
        }
    }

    fn run(&mut self, program: &Program, function: &Function, code: &Term, exec: bool) {
        let havoc =
            |this: &mut Self, code: &Term| program.changes(code).iter().for_each(|var| this.set(var, Term::unnamed()));
        match (&code.op, &code.args[..]) {
            (Op::Loop(_), _) => return havoc(self, code),
            (Op::Bind(..), _) => return,
            (Op::Assert | Op::Assume, _) => {}
            (Op::If, [condition, ..]) => {
                self.run(program, function, condition, exec);
                return self.branches(program, function, code, exec);
            }
            (_, args) => args.iter().for_each(|arg| self.run(program, function, arg, exec && code.op != Op::Ghost)),
        }
        let checks =
            check(program, code, exec).map(|check| Term::all(self.path.clone()).implies(&self.stepped(&check)));
        self.checks.extend(checks);
        match (&code.op, &code.args[..]) {
            (Op::Let(pattern), init) => {
                let parts = init.first().and_then(|init| pattern.pat.parts(&self.value(program, init)));
                let unknown = || pattern.vars.iter().map(|var| (var.clone(), Term::unnamed())).collect();
                parts.unwrap_or_else(unknown).into_iter().for_each(|(var, value)| self.set(&var, value));
            }
            (Op::Index, _) => self.reads.push(self.value(program, code)),
            (Op::Assign, [place, value]) => match (place.bare().var(), &place.op) {
                (Some(var), _) => self.set(var, self.value(program, value)),
                (_, Op::Index) => self.store(program, &place.args[0], Some(&place.args[1]), value),
                _ => havoc(self, code),
            },
            (Op::Method(_), [list, at, item]) if code.is_method("set") => self.store(program, list, Some(at), item),
            (Op::Method(_), [list, item]) if code.is_method("push") && exec => self.store(program, list, None, item),
            (Op::Return | Op::Break(_), _) => self.exits.push(Term::all(self.path.clone())),
            (Op::Match(_) | Op::Call(_) | Op::Method(_), _) => havoc(self, code),
            _ => {}
        }
    }
}
