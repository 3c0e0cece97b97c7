//! Turns the predictor's choice of a stem and an argument into tactics.

use super::deciders::Theories;
use super::question::{Argument, Inquiry};
use super::rule::{Bindings, Rule, instance, is_sort, matches};
use super::stem::Stem;
use super::term::{ARROW, Sub, known, symbol};

/// The most ways in which one rule is instantiated.
const INSTANCES: usize = 4;

/// Tactics, each with its share of the choice's likelihood. The shares need not add up to one.
pub type Phrases = Vec<(f32, String)>;

fn phrases<const N: usize>(list: [(f32, &str); N]) -> Phrases {
    list.map(|(share, text)| (share, text.to_owned())).into()
}

/// The tactics for a stem that takes no argument.
pub fn bare(inquiry: &Inquiry, stem: Stem, theories: Theories) -> Phrases {
    let products = inquiry.goal.conclusion.root().binders().count();
    match stem {
        Stem::Intros if products == 0 => phrases([(1.0, "repeat intro")]),
        Stem::Intros => phrases([(1.0, "intros"), (0.03, "intro")]),
        Stem::Simpl => phrases([(1.0, "simpl"), (0.3, "simpl in *")]),
        Stem::Constructor => phrases([
            (1.0, "constructor"),
            (0.4, "econstructor"),
            (0.3, "constructor 2"),
            (0.2, "econstructor; now eauto"),
        ]),
        Stem::Split => phrases([(1.0, "split"), (0.3, "repeat split; intros")]),
        Stem::Arithmetic => theories.linear().map(|tactic| (1.0, tactic.to_owned())).collect(),
        Stem::Ring => phrases([(1.0, "intros; ring"), (0.3, "ring_simplify")]),
        Stem::Exists => phrases([(0.5, "eexists"), (0.1, "exists 0")]),
        Stem::Destruct => phrases([(0.02, "destruct 1")]),
        Stem::Induction => phrases([(0.3, "induction 1")]),
        Stem::Inversion => phrases([(0.3, "inversion 1; subst")]),
        _ if stem.takes_argument() => Vec::new(),
        _ => phrases([(1.0, stem.template())]),
    }
}

/// The tactics for a stem and an argument.
pub fn applied<'k>(inquiry: &Inquiry<'k>, stem: Stem, argument: Argument<'k>) -> Phrases {
    let fill = |text: &str| stem.template().replace("{}", text);
    let (rule, global) = match argument {
        Argument::Lemma(rule) => (rule, true),
        Argument::Hypothesis(rule) => (rule, false),
        Argument::Symbol(term) => return vec![(1.0, fill(term.name()))],
        Argument::Binder(term) => return vec![(0.5, fill(term.text())), (1.0, fill(term.text()) + "; simpl; intros")],
        Argument::Term(term) if stem == Stem::Destruct => {
            return vec![(1.0, fill(&term.argument()) + " eqn:?; simpl in *")];
        }
        Argument::Term(term) => return vec![(1.0, fill(&term.argument()))],
    };
    let (name, user) = (&*rule.name, Use { inquiry, rule, global });
    let loose = if rule.needs_evars { "e" } else { "" };
    let quantified = rule.conclusion().at > 0;
    let side = rule.sides().map(|sides| sides[usize::from(matches!(stem, Stem::RewriteBack | Stem::RewriteBackIn))]);
    let inside = |places: &mut dyn Iterator<Item = &Rule>| {
        let mut names: Vec<&str> = places.map(|place| &*place.name).filter(|&place| place != name).collect();
        names.dedup();
        names.iter().take(3).map(|place| (0.8, format!("{loose}{}", fill(name).replace("{in}", place)))).collect()
    };
    match stem {
        Stem::Apply => {
            let mut found = vec![(1.0, format!("{loose}apply {name}"))];
            found.extend(rule.needs_evars.then(|| (0.7, format!("eapply {name}; eauto 2"))));
            let target = inquiry.goal.target();
            if rule.sides().is_some()
                && rule.conclusion().head() == target.head()
                && instance(rule.conclusion(), target).is_none()
            {
                found.push((0.5, format!("symmetry; {loose}apply {name}")));
            }
            found
        }
        Stem::Rewrite | Stem::RewriteBack => {
            // `rewrite` takes the first instance, so the others need their arguments spelled out.
            let here = side.into_iter().flat_map(|side| inquiry.instances(side)).filter(|(_, place)| place.is_none());
            let others: Vec<Bindings> = here.skip(1).take(2).map(|(bindings, _)| bindings).collect();
            let mut found = vec![(1.0, format!("{loose}{}", fill(name)))];
            found.extend(
                others.iter().filter_map(|bindings| user.spell(bindings, false)).map(|term| (0.4, fill(&term))),
            );
            // A rule whose result it matches again would go on for ever.
            let places = |side| {
                rule.sides().into_iter().flatten().flat_map(Sub::all).filter_map(move |term| instance(side, term))
            };
            if inquiry.brief.setup.idioms && !others.is_empty() && side.is_some_and(|side| places(side).count() == 1) {
                found.push((0.6, fill(&format!("!{name}"))));
            }
            found
        }
        Stem::RewriteIn | Stem::RewriteBackIn => {
            inside(&mut side.into_iter().flat_map(|side| inquiry.instances(side)).filter_map(|(_, place)| place))
        }
        Stem::ApplyIn => {
            let halves = rule.conclusion().children().filter(|_| rule.conclusion().head() == known("iff"));
            let premises = rule.premises().rev().chain(halves);
            inside(
                &mut premises.flat_map(|premise| inquiry.proofs_of(premise, Bindings::default())).map(|found| found.0),
            )
        }
        Stem::Pose | Stem::Destruct if quantified => {
            let mut found: Phrases = user.instances().iter().map(|term| (0.7, fill(term))).collect();
            found.extend((stem == Stem::Destruct).then(|| (0.4, format!("edestruct {name}; eauto 2"))));
            found
        }
        Stem::Pose if !global => Vec::new(),
        Stem::Induction => {
            let mut found = vec![(0.4, fill(name)), (1.0, fill(name) + "; simpl in *; intros")];
            if inquiry.brief.setup.generalising {
                found.extend(super::induction::generalised(inquiry, rule));
            }
            found
        }
        Stem::Destruct if inquiry.is_concluded(name) => vec![(0.5, fill(name)), (1.0, fill(name) + "; simpl in *")],
        _ => vec![(1.0, fill(name))],
    }
}

/// The names of the newest variables that are not functions or types.
pub fn variables<'k>(inquiry: &Inquiry<'k>) -> impl Iterator<Item = &'k str> {
    inquiry
        .goal
        .recent(16)
        .filter(|(rule, _)| rule.conclusion().at == 0 && !rule.is_family())
        .map(|(rule, _)| &*rule.name)
}

/// A lemma applied to the values of its variables.
pub fn spell<'k>(inquiry: &Inquiry<'k>, rule: &'k Rule, bindings: &Bindings<'k>) -> Option<String> {
    Use { inquiry, rule, global: true }.spell(bindings, true)
}

/// A rule that is to be applied to arguments.
struct Use<'i, 'k> {
    inquiry: &'i Inquiry<'k>,
    rule: &'k Rule,
    global: bool,
}

impl<'k> Use<'_, 'k> {
    /// Applications of the rule to what the goal offers: hypotheses that are its premises,
    /// subterms that its conclusion speaks of, or else variables of the right types.
    fn instances(&self) -> Vec<String> {
        let Self { inquiry, rule, .. } = *self;
        let by_premise = rule.premises().flat_map(|premise| inquiry.proofs_of(premise, Bindings::default()));
        let mut triggers: Vec<Sub> =
            rule.conclusion().all().filter(|part| part.is_named() && !part.is_closed()).collect();
        triggers.sort_by_key(|part| std::cmp::Reverse(part.size()));
        let by_trigger = triggers.into_iter().flat_map(|part| inquiry.instances(part)).map(|found| found.0);
        let mut found = Vec::new();
        for mut bindings in
            by_premise.map(|found| found.1).chain(by_trigger).take(2 * INSTANCES).chain([Bindings::default()])
        {
            for premise in rule.premises() {
                bindings = inquiry.proofs_of(premise, bindings).next().map_or(bindings, |found| found.1);
            }
            self.complete(bindings, &mut found, &mut 20);
        }
        found
    }

    /// Gives each variable that has no value yet a variable of the goal.
    fn complete(&self, bindings: Bindings<'k>, found: &mut Vec<String>, fuel: &mut u32) {
        if found.len() >= INSTANCES || *fuel == 0 {
            return;
        }
        *fuel -= 1;
        let mut binders = self.rule.term.root().binders().take(bindings.len()).enumerate();
        let free = binders.find(|(level, binder)| {
            bindings[*level].is_none() && binder.head() != ARROW && !is_sort(binder.first().body())
        });
        let Some((level, binder)) = free else {
            return found.extend(self.spell(&bindings, true).filter(|term| !found.contains(term)));
        };
        for name in variables(self.inquiry) {
            let (mut bindings, value) = (bindings, self.inquiry.occurrence(name));
            let kind = self.inquiry.goal.hypothesis(symbol(name)).map(|variable| variable.term.root());
            if let (Some(value), Some(kind)) = (value, kind)
                && !bindings.iter().flatten().any(|other| other.equals(value))
                && matches(binder.first(), kind, &mut bindings)
            {
                bindings[level] = Some(value);
                self.complete(bindings, found, fuel);
            }
        }
    }

    /// The rule applied to its values, and with `proofs` to the hypotheses that are its premises.
    fn spell(&self, bindings: &Bindings<'k>, proofs: bool) -> Option<String> {
        let mut arguments = Vec::new();
        for (binder, value) in self.rule.term.root().binders().zip(bindings) {
            arguments.push(match value {
                _ if binder.head() == ARROW => match self.inquiry.proofs_of(binder.first(), *bindings).next() {
                    Some((hypothesis, _)) if proofs => hypothesis.name.to_string(),
                    _ => break,
                },
                Some(value) if !value.is_closed() => return None,
                Some(value) => value.argument(),
                None => "_".into(),
            });
        }
        let explicit = if self.global { "@" } else { "" };
        (!arguments.is_empty()).then(|| format!("({explicit}{} {})", self.rule.name, arguments.join(" ")))
    }
}
