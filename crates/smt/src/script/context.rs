//! The declarations and assertions in force, from which any number of solvers can be brought to the same state.

use super::{Command, Kind, Options};

#[derive(Debug, Clone, Default)]
pub struct Context {
    pub options: Options,
    logic: Vec<u8>,
    body: Vec<u8>,
    /// For each `push`, the length of the body before it and its levels.
    scopes: Vec<(usize, usize)>,
    /// Whether popped commands stay in the body, with every `push` and `pop`, since they left something behind.
    verbatim: bool,
    /// Whether it holds a command that only Z3 knows.
    extended: bool,
    /// Whether Z3 refused a command, which another solver might take.
    pub faulty: bool,
    /// Whether there was a `push` or a check since the last `reset`.
    pub incremental: bool,
}

impl Context {
    pub fn new(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    pub fn apply(&mut self, command: &Command) {
        self.incremental |= command.is_check() || matches!(command.kind, Kind::Push(_));
        match command.kind {
            Kind::Option => self.options.set(&command.word(1), &command.word(2), command.body()),
            Kind::Logic if self.logic.is_empty() && self.body.is_empty() => self.logic = command.body().to_vec(),
            Kind::Reset => *self = Self::new(std::mem::take(&mut self.options)),
            Kind::Push(levels) if !self.verbatim => self.scopes.push((self.body.len(), levels)),
            Kind::Pop(levels) if !self.verbatim && !self.options.any(&["global_declarations", "global_decls"]) => {
                self.pop(levels)
            }
            Kind::Push(_) | Kind::Pop(_) | Kind::ResetAssertions => {
                if !self.verbatim {
                    let mut body = Vec::new();
                    self.write_scopes(&mut body);
                    (self.body, self.scopes, self.verbatim) = (body, Vec::new(), true);
                }
                self.body.extend(command.body());
            }
            Kind::Declaration | Kind::Assertion | Kind::Other => {
                self.extended |= command.kind == Kind::Other;
                self.body.extend(command.body());
            }
            Kind::Logic | Kind::Check | Kind::CheckAssuming | Kind::CheckUsing | Kind::Inquiry | Kind::Exit => {}
        }
    }

    /// Like Z3, it pops nothing if there are too few levels.
    fn pop(&mut self, mut levels: usize) {
        let mut open = self.scopes.iter().rev().scan(0, |sum, scope| {
            *sum += scope.1;
            Some(*sum)
        });
        if !open.any(|sum| sum >= levels) {
            return;
        }
        while levels > 0 {
            let Some((length, pushed)) = self.scopes.pop() else { break };
            if pushed > 0 {
                self.body.truncate(length);
            }
            self.scopes.extend((pushed > levels).then(|| (length, pushed - levels)));
            levels = levels.saturating_sub(pushed);
        }
    }

    fn write_scopes(&self, out: &mut Vec<u8>) {
        let mut done = 0;
        for &(length, levels) in &self.scopes {
            out.extend(&self.body[done..length]);
            out.extend(format!("(push {levels})").bytes());
            done = length;
        }
        out.extend(&self.body[done..]);
    }

    /// The same assertions as the first check of a script.
    pub fn flattened(&self) -> Self {
        self.with_body(self.body.clone())
    }

    /// A script's first check, with other declarations and assertions.
    pub fn with_body(&self, body: Vec<u8>) -> Self {
        let (options, logic) = (self.options.clone(), self.logic.clone());
        Self { options, logic, body, scopes: Vec::new(), incremental: false, ..*self }
    }

    /// Whether nothing but options has been set since the last `reset`.
    pub fn is_blank(&self) -> bool {
        self.logic.is_empty() && self.body.is_empty() && !self.incremental
    }

    /// The tactic that Z3's first check runs, by the declared logic. Some logics have a solver of their own instead.
    pub fn stock_tactic(&self) -> Option<&'static str> {
        const NAMED: [&str; 21] = [
            "qfuf", "qfbv", "qfidl", "qflia", "qflra", "qfnia", "qfnra", "qfauflia", "qfaufbv", "qfufbv", "qffp",
            "qffpbv", "auflia", "auflira", "aufnira", "ufnia", "uflra", "lra", "nra", "lia", "ufbv",
        ];
        let logic =
            super::commands(&self.logic).0.first().map(|command| command.word(1).to_lowercase().replace('_', ""));
        match logic.as_deref().unwrap_or_default() {
            "horn" | "sat" | "qffd" | "qfff" => None,
            "qfabv" => Some("qfaufbv"),
            "qfbvfp" => Some("qffpbv"),
            "bv" => Some("ufbv"),
            name => Some(NAMED.into_iter().find(|&known| known == name).unwrap_or("default")),
        }
    }

    /// The declarations and assertions.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// The commands that bring a new Z3 to this state.
    pub fn for_z3(&self) -> Vec<u8> {
        let mut out: Vec<u8> = self.options.commands().chain([&self.logic[..]]).flatten().copied().collect();
        self.write_scopes(&mut out);
        out
    }

    /// The same assertions for a solver that checks once.
    pub fn in_one_piece(&self) -> Vec<u8> {
        [if self.logic.is_empty() { b"(set-logic ALL)" } else { &self.logic[..] }, &self.body].concat()
    }

    /// Whether a tactic can stand in for a check.
    pub fn admits_tactics(&self) -> bool {
        !self.extended && !self.options.rule_out_tactics()
    }

    /// Whether Z3's first check only runs its logic's tactic, and need not take the very steps that it would by itself.
    pub fn admits_lean(&self) -> bool {
        let has_chosen = ["sat.smt", "sat.euf", "combined_solver.ignore_solver1", "tactic.default_tactic"]
            .iter()
            .any(|name| self.options.get(name).is_some());
        // For this logic Z3 rewrites nothing as it reads, so lean loading would change its steps and save no time.
        let is_lazy = self.stock_tactic() == Some("qfbv");
        self.admits_tactics() && !self.options.are_reproducible() && !has_chosen && !is_lazy
    }

    /// Whether another solver can stand in for Z3.
    pub fn is_standard(&self) -> bool {
        self.admits_tactics() && !self.verbatim && !self.faulty && !self.options.change_meaning()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replay(script: &str) -> String {
        let mut context = Context::default();
        crate::script::commands(script.as_bytes()).0.iter().for_each(|command| context.apply(command));
        String::from_utf8(context.for_z3()).unwrap()
    }

    #[test]
    fn what_was_popped_is_gone_and_options_stay() {
        assert_eq!(
            replay("(assert a)(push 3)(assert b)(set-option :x 1)(pop 2)(assert c)(check-sat)"),
            "(set-option :x 1)(assert a)(push 1)(assert c)"
        );
        assert_eq!(replay("(push)(assert a)(push 0)(assert b)(pop 2)(pop 0)"), "(push 1)(assert a)(push 0)(assert b)");
        assert_eq!(replay("(push)(assert a)(push 0)(assert b)(pop)"), "");
        assert_eq!(
            replay("(set-option :x 1)(set-logic A)(assert a)(reset)(set-option :x 2)(assert b)"),
            "(set-option :x 2)(assert b)"
        );
    }

    #[test]
    fn declarations_that_outlive_a_pop_are_replayed_with_it() {
        let script =
            "(set-option :global-declarations true)(push 1)(declare-const a Bool)(pop 1)(push)(reset-assertions)";
        assert_eq!(replay(script), script);
    }
}
