//! The search against a least fixed point, on seeded random rule systems with cycles and sharing.

use proofmend_search::{Domain, Effect, Identity, Move, Search, Subgoal};

/// A goal, and the goals from which it follows.
type Rule = (usize, Vec<usize>);

struct Rules {
    rules: Vec<Rule>,
    random: fastrand::Rng,
    tried: Vec<usize>,
}

impl Domain for Rules {
    type Goal = usize;
    type Action = usize;
    type Stop = ();

    fn identify(&mut self, goal: &mut usize) -> Result<Option<Identity>, ()> {
        Ok(Some(Identity { exact: *goal as u64, loose: *goal as u64 }))
    }

    fn propose(&mut self, _: &usize) -> (Vec<Move<usize>>, f32) {
        let mut guess = |action| Move { action, likelihood: 0.01 + self.random.f32() / 2.0, delay: 0.0 };
        ((0..self.rules.len()).map(&mut guess).collect(), 1.0)
    }

    fn attempt(&mut self, goal: &usize, moves: &[Move<usize>]) -> Result<Vec<Effect<Self>>, ()> {
        let run = |next: &Move<usize>| match &self.rules[next.action] {
            (head, _) if head != goal => Effect::Failed,
            _ if self.random.u8(..5) == 0 => Effect::Retry(Move { delay: next.delay + 1.0, ..next.clone() }),
            (_, premises) => {
                self.tried.push(next.action);
                Effect::Split(
                    next.action,
                    next.likelihood,
                    premises.iter().map(|&goal| Subgoal::Open(goal, 1.0)).collect(),
                )
            }
        };
        Ok(moves.iter().take(7).map(run).collect())
    }
}

fn provable(rules: &[Rule], allowed: impl Fn(usize) -> bool) -> bool {
    let mut proved = [false; 8];
    for _ in 0..proved.len() {
        for (_, (head, premises)) in rules.iter().enumerate().filter(|(number, _)| allowed(*number)) {
            proved[*head] |= premises.iter().all(|&goal| proved[goal]);
        }
    }
    proved[0]
}

fn proves(rules: &[Rule], goal: usize, steps: &mut impl Iterator<Item = usize>) -> bool {
    steps
        .next()
        .is_some_and(|step| rules[step].0 == goal && rules[step].1.iter().all(|&goal| proves(rules, goal, steps)))
}

fn random_rules(seed: u64, cyclic: bool) -> Rules {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut rule = |_| {
        let head = random.usize(..7);
        (head, (0..random.usize(..4)).map(|_| random.usize(if cyclic { 0 } else { head + 1 }..8)).collect())
    };
    Rules { rules: (0..16).map(&mut rule).collect(), random, tried: Vec::new() }
}

#[test]
fn it_ends_with_a_valid_proof_or_none_and_tries_nothing_twice() {
    let mut found = 0;
    for seed in 0..2000 {
        let mut domain = random_rules(seed, true);
        if let Some(proof) = Search::new(0).run(&mut domain).unwrap() {
            assert!(proves(&domain.rules, 0, &mut proof.into_iter()), "seed {seed}");
            found += 1;
        }
        domain.tried.sort_unstable();
        assert!(domain.tried.is_sorted_by(|a, b| a < b), "seed {seed}");
    }
    assert!(found > 500);
}

#[test]
fn without_cycles_it_finds_a_proof_whenever_there_is_one_that_was_not_rejected() {
    for seed in 0..2000 {
        let (mut domain, mut search, mut rejected) = (random_rules(seed, false), Search::new(0), Vec::new());
        while let Some(proof) = search.run(&mut domain).unwrap() {
            assert!(proves(&domain.rules, 0, &mut proof.iter().copied()), "seed {seed}");
            assert!(!proof.iter().any(|step| rejected.contains(step)), "seed {seed}");
            rejected.extend(proof.last());
            search.reject(|step| rejected.contains(step));
        }
        assert!(!provable(&domain.rules, |rule| !rejected.contains(&rule)), "seed {seed}");
    }
}
