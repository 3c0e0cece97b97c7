//! The goals seen so far, each with its value and with what its likeliest moves do to it.

use rustc_hash::FxHashMap;

use crate::{Child, Edge, Effect, Subgoal, Valued};

/// Keeps the logarithm of a value finite.
const LEAST_VALUE: f32 = 1e-9;

struct Spot<D: Valued> {
    goal: D::Goal,
    value: f32,
    /// The likeliest first, once it is expanded.
    edges: Option<Vec<Edge<D::Action>>>,
}

/// Equal goals have one number, so the checker expands each once. The root has number 0.
pub struct Atlas<D: Valued> {
    root: Option<D::Goal>,
    spots: Vec<Spot<D>>,
    known: FxHashMap<u64, usize>,
    width: usize,
}

impl<D: Valued> Atlas<D> {
    /// An atlas in which `width` moves are tried on a goal.
    pub fn new(root: D::Goal, width: usize) -> Self {
        Self { root: Some(root), spots: Vec::new(), known: FxHashMap::default(), width }
    }

    /// Whether the root can be worked on.
    pub(crate) fn open(&mut self, domain: &mut D) -> Result<bool, D::Stop> {
        if let Some(root) = self.root.take() {
            self.enter(domain, root)?;
        }
        Ok(!self.spots.is_empty())
    }

    fn enter(&mut self, domain: &mut D, mut goal: D::Goal) -> Result<Option<usize>, D::Stop> {
        let Some(identity) = domain.identify(&mut goal)? else { return Ok(None) };
        Ok(Some(*self.known.entry(identity.exact).or_insert_with(|| {
            let value = domain.value(&mut goal).clamp(LEAST_VALUE, 1.0);
            self.spots.push(Spot { goal, value, edges: None });
            self.spots.len() - 1
        })))
    }

    /// Tries a goal's likeliest moves, unless that was done. A move that overruns gets one more try.
    pub(crate) fn expand(&mut self, domain: &mut D, index: usize) -> Result<(), D::Stop> {
        if self.spots[index].edges.is_some() {
            return Ok(());
        }
        let mut moves = domain.propose(&self.spots[index].goal).0;
        moves.sort_by(|a, b| b.likelihood.total_cmp(&a.likelihood));
        moves.truncate(self.width);
        let (first_tries, mut done, mut edges) = (moves.len(), 0, Vec::new());
        while done < moves.len() {
            for effect in domain.attempt(&self.spots[index].goal, &moves[done..])? {
                let surprise = -moves[done].likelihood.ln();
                match effect {
                    Effect::Retry(again) if done < first_tries => moves.push(again),
                    Effect::Retry(_) | Effect::Failed => {}
                    Effect::Split(action, _, subgoals) => {
                        let children = subgoals.into_iter().map(|subgoal| match subgoal {
                            Subgoal::Closed(action) => Ok(Some(Child::Closed(action))),
                            Subgoal::Open(goal, _) => Ok(self.enter(domain, goal)?.map(Child::Node)),
                        });
                        let children = children.collect::<Result<Option<_>, _>>()?;
                        edges.extend(children.map(|children| Edge { action, surprise, children }));
                    }
                }
                done += 1;
            }
        }
        self.spots[index].edges = Some(edges);
        Ok(())
    }

    pub(crate) fn edges(&self, index: usize) -> &[Edge<D::Action>] {
        self.spots[index].edges.as_deref().unwrap_or_default()
    }

    pub(crate) fn reject(&mut self, bad: &dyn Fn(&D::Action) -> bool) {
        self.spots.iter_mut().flat_map(|spot| &mut spot.edges).for_each(|edges| edges.retain(|edge| !edge.uses(bad)));
    }

    /// The logarithm of the value of a set of goals, which is the product of theirs.
    pub(crate) fn log_value(&self, goals: impl Iterator<Item = usize>) -> f32 {
        goals.map(|goal| self.spots[goal].value.ln()).sum()
    }

    /// Each goal that was expanded, with the goals that each of its actions left.
    pub fn expansions(&self) -> impl Iterator<Item = (&D::Goal, Vec<Vec<&D::Goal>>)> {
        let left = |edge: &Edge<D::Action>| edge.nodes().map(|child| &self.spots[child].goal).collect();
        self.spots.iter().filter_map(move |spot| Some((&spot.goal, spot.edges.as_ref()?.iter().map(left).collect())))
    }

    /// One ε-greedy episode of at most `steps` from the root, with no way back. Returns the goals
    /// that it proved, each with the steps that it took.
    pub fn episode(
        &mut self,
        domain: &mut D,
        epsilon: f32,
        steps: u32,
        random: &mut fastrand::Rng,
    ) -> Result<Vec<(&D::Goal, u32)>, D::Stop> {
        // The goals above the present one, each with its first step and its subgoals yet to be proved.
        let mut path: Vec<(usize, u32, Vec<usize>)> = Vec::new();
        let (mut next, mut proved) = (self.open(domain)?.then_some(0), Vec::new());
        for step in 0..steps {
            let Some(goal) = next.take() else { break };
            self.expand(domain, goal)?;
            let is_new = |child: usize| child != goal && path.iter().all(|above| above.0 != child);
            let edges: Vec<_> = self.edges(goal).iter().rev().filter(|edge| edge.nodes().all(is_new)).collect();
            let best = edges.iter().max_by(|a, b| self.log_value(a.nodes()).total_cmp(&self.log_value(b.nodes())));
            let Some(edge) = (if random.f32() < epsilon { random.choice(&edges) } else { best }) else { break };
            let mut children: Vec<usize> = edge.nodes().collect();
            children.reverse();
            path.push((goal, step, children));
            while next.is_none()
                && let Some((goal, first, children)) = path.last_mut()
            {
                next = children.pop();
                if next.is_none() {
                    proved.push((*goal, step + 1 - *first));
                    path.pop();
                }
            }
        }
        Ok(proved.into_iter().map(|(goal, steps)| (&self.spots[goal].goal, steps)).collect())
    }
}
