//! Proofs by induction: of the lemma at hand, and of new lemmas that a recursive function never falls.

use super::arithmetic::by;
use super::scalars::is_nonlinear;
use super::steps::Steps;
use super::{distinct, fits};
use crate::annotation::{Annotation, Place, Support, Tier};
use crate::run::Point;
use crate::syntax::{Bin, Function, Mode, Op, Program, Term, Ty, Var};

/// A smaller instance of a lemma.
struct Descent {
    condition: Term,
    values: Vec<(Var, Term)>,
    measure: Option<Term>,
}

/// The calls of `callee` in its own definition, each with the conditions on the way to it.
fn recursive_calls(program: &Program, callee: &Function, term: &Term, path: &Term, found: &mut Vec<(Term, Term)>) {
    match (&term.op, &term.args[..]) {
        (Op::If, [test, yes, no]) => {
            for (taken, branch) in [(test.clone(), yes), (test.negated(), no)] {
                recursive_calls(program, callee, branch, &Term::all([path.clone(), taken]), found);
            }
        }
        (Op::Binary(Bin::And | Bin::Implies), [test, rest])
            if program.recursions(callee).iter().all(|call| !test.has(call)) =>
        {
            recursive_calls(program, callee, rest, &Term::all([path.clone(), test.clone()]), found);
        }
        (Op::Match(patterns), [value, arms @ ..]) => {
            for (pattern, arm) in patterns.iter().zip(arms.chunks(2)) {
                let taken = Term::new(Op::Test(pattern.clone()), [value.clone()]);
                recursive_calls(program, callee, &arm[1], &Term::all([path.clone(), taken]), found);
            }
        }
        (_, args) => {
            found.extend(
                program.resolve(term).filter(|own| std::ptr::eq(*own, callee)).map(|_| (path.clone(), term.clone())),
            );
            args.iter().for_each(|arg| recursive_calls(program, callee, arg, path, found));
        }
    }
}

impl Steps<'_> {
    /// The instances that the definitions in the statement suggest, and then those that the types do.
    fn descents(&self) -> Vec<Descent> {
        let (program, params, mut all) = (self.program, &self.function.params, Vec::new());
        for call in distinct(
            self.interests()
                .iter()
                .flat_map(Term::nodes)
                .filter(|node| fits(node, params) && program.resolve(node).is_some())
                .cloned(),
        ) {
            let Some((callee, body)) = program.resolve(&call).zip(program.unfold(&call)) else { continue };
            let (mut calls, values) = (Vec::new(), callee.arguments(&call.args));
            recursive_calls(program, callee, &body, &Term::truth(true), &mut calls);
            let measure = callee
                .decreases
                .as_ref()
                .and_then(|clause| clause.items.first())
                .map(|item| item.term.substitute(&values));
            for (condition, inner) in calls {
                let pairs = call.args.iter().zip(&inner.args).filter(|(outer, inner)| outer != inner);
                let values: Vec<_> =
                    pairs.filter_map(|(outer, inner)| Some((outer.bare().var()?.clone(), inner.clone()))).collect();
                all.extend((!values.is_empty()).then(|| Descent { condition, values, measure: measure.clone() }));
            }
        }
        for param in params {
            let (own, ty) = (param.term(), param.ty());
            let mut descend = |size: Term, smaller: Term| {
                all.push(Descent {
                    condition: size.bin(Bin::Gt, &Term::int(0)),
                    values: vec![(param.clone(), smaller)],
                    measure: Some(size),
                });
            };
            match &*ty.name {
                "Seq" => {
                    ["drop_last", "drop_first"].iter().for_each(|step| descend(own.length(), own.method(step, [])))
                }
                "Set" => descend(own.length(), own.method("remove", [&own.method("choose", [])])),
                _ if ty.is_integer() => {
                    for (_, low, high) in self.function.requires.iter().flat_map(Term::conjuncts).filter_map(|test| {
                        test.binary()
                            .filter(|parts| parts.0 == Bin::Le)
                            .map(|(op, low, high)| (op, low.clone(), high.clone()))
                    }) {
                        (high == own && low.var().is_some()).then(|| descend(high.bin(Bin::Sub, &low), own.plus(-1)));
                    }
                    descend(own.clone(), own.plus(-1));
                }
                _ => {}
            }
        }
        all.truncate(8);
        all
    }

    /// Lets a lemma that does not call itself do so.
    pub fn induction(&mut self) {
        let (program, function) = (self.program, self.function);
        if function.mode != Mode::Proof
            || !function.result.ty().is("()")
            || !function.olds.is_empty()
            || !program.recursions(function).is_empty()
        {
            return;
        }
        let stated = function.ensures.iter().flat_map(Term::nodes);
        let parts = distinct(
            stated.filter(|node| program.ty(node).is_collection() && fits(node, &function.params)).map(Term::unmarked),
        );
        for Descent { condition, values, measure } in self.descents() {
            let args =
                function.params.iter().map(|param| program.coerce(&param.term().substitute(&values), &param.ty()));
            let call = Term::new(
                if function.params[0].name() == "self" {
                    Op::Method(function.name.clone())
                } else {
                    Op::Call(
                        function
                            .owner
                            .as_ref()
                            .map_or(function.name.clone(), |_| format!("Self::{}", function.name).into()),
                    )
                },
                args,
            );
            let needed =
                function.requires.iter().map(|clause| clause.substitute(&values)).flat_map(|clause| clause.conjuncts());
            let needed: Vec<Term> = needed
                .filter(|clause| {
                    !clause.is_quantified() && self.verdict(0, &condition.implies(clause)) != (true, false)
                })
                .collect();
            let guard = program.well_typed(&Term::all([condition.clone()].into_iter().chain(needed)));
            // Only `if let` brings a pattern's variables into the branch.
            let test = match &guard.op {
                Op::Test(pattern) => format!("let {} = {}", pattern.text, guard.args[0]),
                _ => guard.to_string(),
            };
            let call = program.well_typed(&call.with(call.args.iter().zip(&function.params).map(|(arg, param)| {
                if param.ty().name.starts_with(char::is_uppercase)
                    && matches!(guard.op, Op::Test(_))
                    && arg.var().is_some_and(|var| var.ty().is("Box"))
                {
                    Term::new(Op::Deref, [arg.clone()])
                } else {
                    arg.clone()
                }
            })));
            self.add(0, format!("if {test} {{\n    {call};\n}}"), &[], Tier::Likely);
            let claim = Term::all(function.ensures.clone());
            let calls = distinct(
                claim
                    .nodes()
                    .filter(|node| program.unfold(node).is_some_and(|body| body.nodes().any(is_nonlinear)))
                    .cloned(),
            );
            if !calls.is_empty() && !claim.is_quantified() {
                let steps = calls.iter().filter_map(|call| Some(call.bin(Bin::Eq, &program.unfold(call)?)));
                let facts =
                    steps.chain([claim.substitute(&values), condition.clone()]).chain(function.requires.clone());
                let facts: Vec<Term> =
                    facts.filter(|fact| !fact.is_quantified()).map(|fact| program.well_typed(&fact)).collect();
                let step = by(&claim, "nonlinear_arith", &facts).replace('\n', "\n    ");
                self.add(0, format!("if {test} {{\n    {call};\n    {step}\n}}"), &[], Tier::Spare);
            }
            if let Some(measure) =
                measure.map(|measure| program.well_typed(&measure)).filter(|_| function.decreases.is_none())
            {
                let term = Some(measure.clone()).filter(|measure| program.ty(measure).is_integer());
                let annotation =
                    Annotation { term, ..Annotation::new(Place::Measure, measure.to_string(), Tier::Likely) };
                let is_new = |known: &Annotation| {
                    known.place != Place::Measure
                        || known.text != annotation.text && known.term.is_some() && annotation.term.is_some()
                };
                self.found.extend(self.found.iter().all(is_new).then_some(annotation));
            }
            for (var, smaller) in values.iter().filter(|value| value.0.ty().is_collection()) {
                for part in parts.iter().filter(|part| part.mentions(std::slice::from_ref(var)) && part.var().is_none())
                {
                    let (inner, outer) = (
                        part.substitute(&values),
                        smaller.with([part.clone()].into_iter().chain(smaller.args.iter().skip(1).cloned())),
                    );
                    let base = [var.term()]
                        .into_iter()
                        .chain(part.args.iter().cloned())
                        .filter(|other| program.ty(other).name == program.ty(part).name);
                    let base: Vec<Term> =
                        base.map(|other| condition.negated().implies(&part.bin(Bin::Same, &other))).collect();
                    for claim in [condition.implies(&outer.bin(Bin::Same, &inner))].iter().chain(&base) {
                        self.claim(0, claim, Tier::Likely);
                    }
                }
            }
        }
    }

    /// A precondition that bounds a recursive function at the end bounds it all along, if it never falls.
    pub fn monotony(&mut self) {
        let (program, function) = (self.program, self.function);
        let mut given = Vec::new();
        function.requires.iter().for_each(|condition| super::goals::claims(program, condition, 0, &mut given));
        let bounded = given
            .iter()
            .filter(|fact| fact.binary().is_some_and(|parts| matches!(parts.0, Bin::Lt | Bin::Le | Bin::Gt | Bin::Ge)))
            .flat_map(Term::nodes);
        for call in
            distinct(bounded.filter(|node| matches!(node.op, Op::Call(_)) && program.ty(node).is_integer()).cloned())
        {
            let Some(callee) =
                program.resolve(&call).filter(|callee| !callee.generic && !program.recursions(callee).is_empty())
            else {
                continue;
            };
            let recursion = program.recursions(callee)[0];
            let Some(at) = (0..callee.params.len()).find(|&at| recursion.args[at].var() != Some(&callee.params[at]))
            else {
                continue;
            };
            let is_list = callee.params[at].ty().is("Seq");
            let (name, end) = (
                format!("lemma_{}_grows_for_{}", callee.name, function.name),
                if is_list { call.args[at].length() } else { call.args[at].clone() },
            );
            let lemma = monotony_lemma(program, callee, at, &name);
            let mut sites: Vec<usize> = self
                .subject
                .flow
                .checks
                .iter()
                .filter(|check| check.1.nodes().any(|node| matches!(node.op, Op::Path(_))))
                .map(|check| check.0)
                .collect();
            sites.dedup();
            for site in sites {
                let counters = function.sites[site]
                    .scope
                    .iter()
                    .rev()
                    .filter(|var| var.ty().is_integer())
                    .flat_map(|var| [var.term().plus(1), var.term()]);
                for from in counters.filter(|from| from.outline() != end.outline()).collect::<Vec<_>>() {
                    let part =
                        if is_list { call.args[at].method("subrange", [&Term::int(0), &from]) } else { from.clone() };
                    let earlier = call.with(
                        call.args
                            .iter()
                            .enumerate()
                            .map(|(other, arg)| if other == at { part.clone() } else { arg.clone() }),
                    );
                    let claim = Term::int(0)
                        .bin(Bin::Le, &from)
                        .bin(Bin::And, &from.bin(Bin::Le, &end))
                        .bin(Bin::And, &earlier.bin(Bin::Le, &call));
                    if self.stands(site, &claim) && !self.subject.trials.at(Point::Site(site)).is_empty() {
                        let ty = if is_list { Ty::int() } else { callee.params[at].ty() };
                        let others =
                            call.args.iter().enumerate().filter(|arg| is_list || arg.0 != at).map(|arg| arg.1.clone());
                        let args = others
                            .chain([&from, &end].map(|arg| program.coerce(arg, &ty)))
                            .map(|arg| program.well_typed(&arg));
                        let step = Term::new(Op::Call(name.as_str().into()), args);
                        let needs = [vec![Support::Lemma(lemma.clone())], self.subject.supports(&step, site)].concat();
                        self.add_with(site, format!("{step};"), needs, Tier::Likely);
                    }
                }
            }
        }
    }
}

/// The text of a lemma that `callee` grows with its parameter `at`: a number, or the length of a prefix.
fn monotony_lemma(program: &Program, callee: &Function, at: usize, name: &str) -> String {
    let (own, is_list) = (callee.params[at].term(), callee.params[at].ty().is("Seq"));
    let [low, high] =
        ["lower", "upper"].map(|name| Var::new(name, if is_list { Ty::int() } else { callee.params[at].ty() }));
    let kept = callee.params.iter().enumerate().filter(|param| is_list || param.0 != at).map(|param| param.1.clone());
    let params: Vec<Var> = kept.chain([low.clone(), high.clone()]).collect();
    let part = |end: &Term| if is_list { own.method("subrange", [&Term::int(0), end]) } else { end.clone() };
    let whole = Term::new(Op::Call(callee.name.clone()), callee.params.iter().map(Var::term));
    let value = |end: &Var| whole.replace(&own, &part(&end.term()));
    let previous = program.coerce(&high.term().plus(-1), &high.ty());
    let step = Term::new(
        Op::Call(name.into()),
        params.iter().map(|param| if *param == high { previous.clone() } else { param.term() }),
    );
    let declared: Vec<String> = params.iter().map(|param| format!("{}: {}", param.name(), param.ty())).collect();
    let (mut range, mut ensures, mut peel) =
        ("0 <= lower <= upper".to_owned(), format!("{} <= {},", value(&low), value(&high)), String::new());
    if is_list {
        range += &format!(" <= {own}.len()");
        ensures += &format!("\n        {} =~= {own},", part(&own.length().cast(&Ty::int())));
        peel = format!("\n        assert({}.drop_last() =~= {});", part(&high.term()), part(&previous));
    }
    format!(
        "proof fn {name}({})\n    requires\n        {range},\n    ensures\n        {ensures}\n    decreases upper - lower,\n{{\n    \
         reveal_with_fuel({}, 2);\n    if lower < upper {{\n        {step};{peel}\n    }}\n}}",
        declared.join(", "),
        callee.name,
    )
}
