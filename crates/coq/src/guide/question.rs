//! Puts a goal to the predictor: the arguments at hand, and the features of each.
//!
//! Most features say how an argument relates to the goal, and not what it is called, so that
//! what is learned carries over to projects that were never seen.

use proofmend_learn::{Answer, Feature, Question, best};
use rustc_hash::{FxHashMap, FxHashSet};

use super::goal::Goal;
use super::memory::Remembered;
use super::rule::{Bindings, Rule, instance, is_sort, matches, rigidity};
use super::stem::{Label, Stem};
use super::term::{ARROW, EVAR, FORALL, MATCH, Sub, known, mix};
use super::{Brief, Knowledge, key};
use crate::lexer;

const NEIGHBOURS: usize = 20;
const LEMMAS: usize = 80;
const HYPOTHESES: usize = 40;
const SYMBOLS: usize = 20;
const TERMS: usize = 12;

const USES_OF_A_LEMMA: &[Stem] = {
    use Stem::*;
    &[Apply, Rewrite, RewriteBack, ApplyIn, RewriteIn, RewriteBackIn, Pose, Destruct]
};

/// What a stem can be applied to.
#[derive(Clone, Copy)]
pub enum Argument<'k> {
    /// A global lemma.
    Lemma(&'k Rule),
    /// A hypothesis or a variable.
    Hypothesis(&'k Rule),
    /// A product of the conclusion, for its variable.
    Binder(Sub<'k>),
    /// A subterm, for the constant at its head.
    Symbol(Sub<'k>),
    /// A subterm.
    Term(Sub<'k>),
}

/// An earlier step whose goal is like this one.
#[derive(Debug, Clone, Copy)]
pub struct Neighbour {
    /// Which memory holds it, and where.
    pub place: (usize, usize),
    /// Its share of the neighbours' vote.
    pub weight: f32,
}

/// A goal and all that was looked up for it.
pub struct Inquiry<'k> {
    /// The goal.
    pub goal: &'k Goal,
    /// What is known around it.
    pub knowledge: &'k Knowledge,
    /// The predictor's input.
    pub question: Question,
    /// The arguments, in the order of the question.
    pub arguments: Vec<Argument<'k>>,
    /// For each memory, how like this goal each of its steps' is.
    pub similarities: [Vec<f32>; 2],
    /// The nearest steps.
    pub neighbours: Vec<Neighbour>,
    /// The subterms by their head, each with the hypothesis that it is in.
    subterms: FxHashMap<u32, Vec<(Sub<'k>, Option<&'k Rule>)>>,
    votes: FxHashMap<u32, (f32, Option<Stem>)>,
    /// What holds for all goals of the search.
    pub brief: &'k Brief,
}

/// 0, 1, 2, 3 to 4, 5 to 8 and so on are the buckets.
pub fn bucket(count: usize) -> u32 {
    if count < 3 { count as u32 } else { (count - 1).ilog2() + 2 }
}

fn tenths(share: f32) -> u32 {
    (share * 10.0) as u32
}

/// Numbers each value by its place in the list, so that equal values differ.
fn features<const N: usize>(group: u32, values: [u32; N]) -> impl Iterator<Item = Feature> {
    values.into_iter().zip(100 * group..).map(|(value, slot)| Feature::new(mix(slot, value)))
}

impl<'k> Inquiry<'k> {
    /// Looks a goal up. `previous` is the stem of the step that led to it.
    pub fn new(goal: &'k Goal, knowledge: &'k Knowledge, brief: &'k Brief, previous: Option<Stem>) -> Self {
        let features = goal.features();
        let similarities = knowledge.memories.each_ref().map(|memory| memory.similarities(&features));
        let mut subterms: FxHashMap<u32, Vec<_>> = FxHashMap::default();
        let places = goal.recent(12).map(|(rule, kind)| (kind, Some(rule)));
        for (root, place) in [(goal.conclusion.root(), None)].into_iter().chain(places) {
            root.all().take(200).for_each(|term| subterms.entry(term.head()).or_default().push((term, place)));
        }
        let (question, arguments, neighbours, votes) = Default::default();

        let mut inquiry =
            Self { goal, knowledge, question, arguments, similarities, neighbours, subterms, votes, brief };
        inquiry.poll_neighbours();
        inquiry.describe_situation(previous);
        inquiry.offer_hypotheses();
        inquiry.offer_parts();
        if brief.setup.premises {
            inquiry.offer_lemmas(&brief.prefer);
        }
        inquiry
    }

    /// The answer that a written tactic gives to the question.
    pub fn answer(&self, label: Label) -> Answer {
        let fits = |same: &dyn Fn(&str) -> bool| {
            self.arguments.iter().position(|argument| {
                let name = match argument {
                    Argument::Lemma(rule) | Argument::Hypothesis(rule) => &*rule.name,
                    Argument::Binder(term) | Argument::Symbol(term) | Argument::Term(term) => term.name(),
                };
                stems(argument) & 1 << label.stem as u8 != 0 && same(name)
            })
        };
        let find = |wanted: &str| fits(&|name| name == wanted).or_else(|| fits(&|name| key(name) == key(wanted)));
        Answer { action: label.stem as usize, argument: label.argument.and_then(find) }
    }

    /// The step at a neighbour's place.
    pub fn remembered(&self, (memory, step): (usize, usize)) -> &'k Remembered {
        &self.knowledge.memories[memory].steps[step]
    }

    /// How like this goal the nearest step's is.
    pub fn nearest(&self) -> f32 {
        self.neighbours.first().map_or(0.0, |&Neighbour { place: (memory, step), .. }| self.similarities[memory][step])
    }

    /// A place where a variable occurs, in the conclusion if it is there.
    pub fn occurrence(&self, name: &str) -> Option<Sub<'k>> {
        self.subterms.get(&key(name)).map(|places| places[0].0)
    }

    /// Whether a variable occurs in the conclusion.
    pub fn is_concluded(&self, name: &str) -> bool {
        self.subterms.get(&key(name)).is_some_and(|places| places[0].1.is_none())
    }

    /// The instances of a pattern in the goal, each with the hypothesis that it is in.
    pub fn instances(&self, pattern: Sub<'k>) -> impl Iterator<Item = (Bindings<'k>, Option<&'k Rule>)> {
        let terms = self.subterms.get(&pattern.head()).into_iter().flatten();
        terms.filter_map(move |&(term, place)| Some((instance(pattern, term)?, place)))
    }

    /// The hypotheses that are instances of a premise, with the bindings extended.
    pub fn proofs_of(
        &self,
        premise: Sub<'k>,
        bindings: Bindings<'k>,
    ) -> impl Iterator<Item = (&'k Rule, Bindings<'k>)> {
        let same_head = move |(_, kind): &(&Rule, Sub)| kind.head() == premise.head();
        self.goal.recent(HYPOTHESES).filter(same_head).filter_map(move |(rule, kind)| {
            let mut bindings = bindings;
            matches(premise, kind, &mut bindings).then_some((rule, bindings))
        })
    }

    fn poll_neighbours(&mut self) {
        // The file's own steps count for more than imported ones, and its newer ones for more again.
        let [own, imported] = &self.similarities;
        let recency = |step: usize| 1.05 + 0.1 / (1.0 + (own.len() - step) as f32 / 50.0);
        let own = own.iter().enumerate().map(|(step, similarity)| (similarity * recency(step), (0, step)));
        let imported = imported.iter().enumerate().map(|(step, &similarity)| (similarity, (1, step)));
        let nearest = best(own.chain(imported), NEIGHBOURS);
        let total = 1e-4 + nearest.iter().map(|(similarity, _)| similarity.powi(3)).sum::<f32>();
        for (similarity, place) in nearest {
            let (weight, remembered) = (similarity.powi(3) / total, self.remembered(place));
            self.neighbours.push(Neighbour { place, weight });
            for &name in &remembered.names {
                let vote = self.votes.entry(name).or_default();
                let stem = remembered.label.filter(|label| label.1 == Some(name)).map(|label| label.0);
                *vote = (vote.0 + weight, vote.1.or(stem));
            }
        }
    }

    fn describe_situation(&mut self, previous: Option<Stem>) {
        let (goal, mut hashes) = (self.goal, Vec::new());
        let (root, target) = (goal.conclusion.root(), goal.target());
        let previous = previous.map_or(99, |stem| stem as u32);
        hashes.extend(target.all().take(30).map(|term| mix(1, goal.shape(term))));
        hashes.extend(target.children().map(|term| mix(mix(2, goal.shape(target)), goal.shape(term))));
        for (age, (_, kind)) in goal.recent(6).enumerate() {
            hashes.push(mix(3 + u32::from(age == 0), goal.shape(kind)));
            hashes.extend(
                kind.sides()
                    .filter(|_| kind.head() == known("eq"))
                    .map(|(left, right)| mix(mix(5, goal.shape(left)), goal.shape(right))),
            );
        }
        let mut votes = [0.0; proofmend_learn::MAX_ACTIONS];
        for neighbour in &self.neighbours {
            self.remembered(neighbour.place).label.iter().for_each(|label| votes[label.0 as usize] += neighbour.weight);
        }
        let voted = votes.iter().zip(0..).filter(|(vote, _)| **vote > 0.04);
        hashes.extend(voted.map(|(vote, stem)| mix(mix(6, stem), bucket((vote * 12.0) as usize))));
        hashes.sort_unstable();
        hashes.dedup();
        let sides = target.sides().map_or(0, |(a, b)| 1 + u32::from(a.head() == b.head()) + u32::from(a.equals(b)));
        let assumed = goal.recent(HYPOTHESES).any(|(_, kind)| kind.equals(target));
        let has = |head| self.subterms.get(&head).map_or(0, |places| 1 + u32::from(places[0].1.is_none()));
        let product = root.binders().next().map_or(0, Sub::head);
        let overall = [
            previous,
            product,
            mix(product, previous),
            mix(product, goal.shape(target)),
            mix(previous, goal.shape(target)),
            bucket(root.size()),
            bucket(root.binders().count()),
            bucket(goal.hypotheses.len()),
            mix(sides, u32::from(target.head() == known("eq"))),
            assumed.into(),
            has(MATCH),
            has(EVAR),
            target.arity().min(4) as u32,
            (root.binders().last().map(Sub::head) == Some(ARROW)).into(),
        ];
        self.question.situation = hashes.into_iter().map(Feature::new).chain(features(1, overall)).collect();
    }

    fn offer(&mut self, argument: Argument<'k>, features: impl Iterator<Item = Feature>) {
        self.question.offer(features, stems(&argument));
        self.arguments.push(argument);
    }

    /// What earlier proofs and the theorem's name say about a name.
    fn reputation(&self, group: u32, name: &str) -> impl Iterator<Item = Feature> + use<> {
        let (vote, stem) = self.votes.get(&key(name)).copied().unwrap_or_default();
        let uses = self.knowledge.memories.iter().filter_map(|memory| memory.uses().get(&key(name))).sum::<u32>();
        let parts = lexer::base_name(name).split('_');
        let echoes = parts.map(|part| !part.is_empty() && self.brief.theorem.contains(part));
        let (echoed, missing) = echoes.fold((0, 0), |(yes, no), echo| (yes + u32::from(echo), no + u32::from(!echo)));
        let vote = bucket((vote * 30.0).ceil() as usize);
        let stem = stem.map_or(99, |stem| stem as u32);
        features(group, [vote, mix(stem, vote / 3), bucket(uses as usize), mix(echoed.min(3), missing.min(3))])
    }

    /// How a lemma or a hypothesis fits the goal.
    fn fit(&self, rule: &'k Rule, origin: u32) -> impl Iterator<Item = Feature> + use<> {
        let (root, target) = (self.goal.conclusion.root(), self.goal.target());
        let conclusion = rule.conclusion();
        let applied = rule.targets().find_map(|pattern| Some((pattern, instance(pattern, target)?)));
        let flipped = rule.sides().zip(target.sides()).is_some_and(|([a, b], (c, d))| {
            let mut bindings = Bindings::default();
            conclusion.head() == target.head() && matches(a, d, &mut bindings) && matches(b, c, &mut bindings)
        });
        let apply = match applied {
            Some((pattern, _)) => 10 + bucket(rigidity(pattern)),
            None if flipped => 1,
            None if conclusion.level().is_some() => 2,
            None if conclusion.head() == target.head() => 3,
            None if conclusion.head() == known("not") && target.head() == known("False") => 4,
            None => 0,
        };
        let bindings = applied.map(|(_, bindings)| bindings).unwrap_or_default();
        let (premises, mut proved, mut forward) = (rule.premises().len(), 0, 0);
        for premise in rule.premises() {
            proved += u32::from(applied.is_some() && self.proofs_of(premise, bindings).next().is_some());
            if self.proofs_of(premise, Bindings::default()).next().is_some() {
                forward = forward.max(bucket(rigidity(premise)));
            }
        }
        // For each side: 0 without an instance, 1 with one in a hypothesis, 2 in the conclusion.
        let found = |side: Sub<'k>| {
            let elsewhere = |place: &Option<&Rule>| place.is_none_or(|other| !std::ptr::eq(other, rule));
            let place = self.instances(side).map(|(_, place)| place).find(elsewhere);
            let place =
                if side.level().is_some() { 3 } else { place.map_or(0, |place| 1 + u32::from(place.is_none())) };
            (place, mix(place, bucket(rigidity(side))))
        };
        let [(left, left_fit), (right, right_fit)] = rule.sides().map_or([(9, 9); 2], |sides| sides.map(found));
        let shrinks = rule.sides().map_or(9, |[left, right]| left.size().cmp(&right.size()) as u32);
        let trigger = conclusion.all().skip(1).take(12).filter(|part| part.arity() > 0 && part.is_named());
        let trigger = trigger.filter(|&part| self.instances(part).next().is_some()).map(rigidity).max();
        let (premises, applies) = (premises.min(4) as u32, u32::from(applied.is_some()));
        features(
            2,
            [
                mix(origin, apply),
                mix(applies, mix(premises, proved)),
                mix(applies, u32::from(rule.needs_evars)),
                mix(applies, u32::from(root.at == target.at)),
                mix(forward, premises),
                mix(origin, left_fit),
                mix(origin, right_fit),
                mix(mix(left, right), shrinks),
                mix(mix(left, right), premises),
                bucket(trigger.unwrap_or(0)),
                self.goal.shape(conclusion),
                mix(self.goal.shape(conclusion), self.goal.shape(target)),
                mix(origin, bucket(rule.term.root().size())),
            ],
        )
    }

    /// Where a symbol or variable occurs: how often, under which head, and how deep.
    fn presence(&self, group: u32, head: u32) -> impl Iterator<Item = Feature> + use<> {
        let places = self.subterms.get(&head).map_or(&[][..], Vec::as_slice);
        let concluded = places.iter().take_while(|(_, place)| place.is_none()).count();
        let tops = places.iter().filter(|(term, place)| place.is_some_and(|rule| rule.conclusion().at == term.at));
        let target = self.goal.target();
        let (mut parent, mut slots) = (0, 0);
        for term in self.goal.conclusion.root().all().take(200).filter(|_| concluded > 0) {
            if let Some(slot) = term.children().position(|child| child.head() == head) {
                parent = if parent == 0 || term.head() == MATCH { mix(term.head(), slot as u32) } else { parent };
                slots |= 1 << if term.head() == target.head() { 3 } else { slot.min(2) };
            }
        }
        let top = u32::from(target.head() == head) + 2 * u32::from(tops.count() > 0);
        features(group, [mix(bucket(concluded), bucket(places.len() - concluded)), parent, slots, top])
    }

    fn offer_hypotheses(&mut self) {
        for (age, (rule, kind)) in self.goal.recent(HYPOTHESES).enumerate().filter(|(_, (rule, _))| !rule.is_family()) {
            let prefix =
                rule.name.chars().take(2).take_while(|c| c.is_uppercase()).fold(0, |sum, c| mix(sum, c.into()));
            let rigid = kind.children().filter(|&child| self.goal.shape(child) == child.head()).count();
            let nested = kind.children().fold(kind.head(), |sum, child| mix(sum, self.goal.shape(child)));
            let own = [bucket(age), prefix, kind.head(), nested, mix(rigid.min(3) as u32, kind.arity().min(3) as u32)];
            let all = features(3, own).chain(self.fit(rule, 0)).chain(self.reputation(4, &rule.name));
            self.offer(Argument::Hypothesis(rule), all.chain(self.presence(5, key(&rule.name))));
        }
    }

    fn offer_parts(&mut self) {
        let goal = self.goal;
        let root = goal.conclusion.root();
        let variables =
            root.binders().enumerate().filter(|(_, binder)| binder.head() == FORALL && !is_sort(binder.first()));
        for (rank, (level, binder)) in variables.take(6).enumerate() {
            let uses = root.all().filter(|term| term.first().level() == Some(level) && term.arity() > 0).count();
            let own = features(6, [rank as u32, binder.first().head(), bucket(uses)]);
            self.offer(Argument::Binder(binder), own.chain(self.reputation(7, binder.text())));
        }
        let everywhere = || root.all().take(200).chain(goal.recent(8).flat_map(|(_, kind)| kind.all().take(40)));
        let mut seen = FxHashSet::default();
        let constant =
            |term: &Sub| term.is_named() && lexer::is_name(term.name()) && goal.hypothesis(term.head()).is_none();
        for (rank, term) in
            everywhere().filter(constant).filter(|term| seen.insert(term.head())).take(SYMBOLS).enumerate()
        {
            let lemmas = u32::from(self.knowledge.library.mentions(term.head())) * 2
                + u32::from(self.knowledge.local.mentions(term.head()));
            let own = features(
                8,
                [term.head(), bucket(rank), term.arity().min(4) as u32, lemmas, term.name().contains('.').into()],
            );
            self.offer(
                Argument::Symbol(term),
                own.chain(self.reputation(9, term.name())).chain(self.presence(10, term.head())),
            );
        }
        let closed = |term: &Sub| term.is_named() && term.size() < 40 && term.is_closed();
        let matched = everywhere().filter(|term| term.head() == MATCH).map(|term| (term.first(), true));
        let others = root.all().skip(1).take(60).chain(goal.recent(4).flat_map(|(_, kind)| kind.children()));
        let mut seen = FxHashSet::default();
        let terms = matched.chain(others.map(|term| (term, false))).filter(|(term, _)| {
            closed(term) && (term.arity() > 0 || goal.hypothesis(term.head()).is_none()) && seen.insert(term.text())
        });
        for (rank, (term, matched)) in terms.take(TERMS).enumerate() {
            let own = [
                mix(matched.into(), bucket(rank)),
                term.head(),
                bucket(term.size()),
                mix(matched.into(), goal.shape(root)),
            ];
            self.offer(Argument::Term(term), features(11, own).chain(self.reputation(12, term.name())));
        }
    }

    fn offer_lemmas(&mut self, prefer: &[String]) {
        let Knowledge { local, library, memories, order, now, .. } = self.knowledge;
        let mut favoured: FxHashMap<u32, f32> = memories[0].uses().keys().map(|&name| (name, 0.6)).collect();
        memories[1].uses().keys().for_each(|&name| *favoured.entry(name).or_default() += 0.4);
        self.votes
            .iter()
            .for_each(|(&name, (vote, _))| *favoured.entry(name).or_default() += 0.5 + vote.sqrt().min(1.0));
        favoured.extend(prefer.iter().map(|name| (key(name), 10.0)));
        let earlier = |key| self.knowledge.is_earlier(key);
        let own = local.select(self.goal, &favoured, earlier, LEMMAS / 2).into_iter();
        let others = library.select(self.goal, &favoured, |_| true, LEMMAS).into_iter();
        let both =
            own.map(|(score, lemma)| (score + 1.0, (lemma, 1))).chain(others.map(|(score, lemma)| (score, (lemma, 2))));
        for (rank, (_, (lemma, origin))) in best(both, LEMMAS).into_iter().enumerate() {
            let age = order.get(&lemma.key).filter(|_| origin == 1).map_or(99, |number| bucket(now - number));
            let name = &*lemma.rule.name;
            let own = [
                mix(origin, bucket(rank)),
                age,
                mix(origin, tenths(lemma.cover)),
                tenths(lemma.cover_by_conclusion),
                bucket(lemma.shared as usize / 2),
                if origin == 2 { lemma.key } else { 0 },
                key(name.rsplit('_').next().unwrap_or(name)),
                name.matches('.').count() as u32,
            ];
            let all = features(13, own).chain(self.fit(lemma.rule, origin)).chain(self.reputation(14, name));
            self.offer(Argument::Lemma(lemma.rule), all);
        }
    }
}

/// The stems that can take an argument.
fn stems(argument: &Argument) -> u64 {
    use Stem::*;
    match argument {
        Argument::Lemma(_) => Stem::mask(USES_OF_A_LEMMA),
        Argument::Hypothesis(_) => Stem::mask(USES_OF_A_LEMMA) | Stem::mask(&[Induction, Inversion, Revert, Exists]),
        Argument::Binder(_) => Stem::mask(&[Induction, Destruct]),
        Argument::Symbol(_) => Stem::mask(&[Unfold, UnfoldIn]),
        Argument::Term(_) => Stem::mask(&[Destruct, Induction, Exists]),
    }
}
