//! The furthest that a failed search got: a proof with holes, checked, and the goals in the holes.

use proofmend_core::{Partial, Stop};

use super::domain::Action;
use super::shrink::Shrinker;
use super::tree::{STEP_LIMIT, Tree};
use crate::guide::{self, Stem};
use crate::lexer;
use crate::session::Session;
use crate::trace;

const HOLE: &str = "admit";

/// Whether a step is unlikely to turn a true goal into a false one.
pub fn is_safe(action: &Action) -> bool {
    use Stem::*;
    lexer::split_outside(&action.candidate.tactic, ";").into_iter().enumerate().all(|(place, link)| {
        let Some(label) = guide::label(link) else { return link.starts_with("remember ") };
        match label.stem {
            _ if ["edestruct", "erewrite"].iter().any(|word| link.starts_with(word)) || link.contains("(@") => false,
            Intros | Simpl | SimplIn | Red | Split | Subst | Unfold | UnfoldIn | Revert => true,
            Induction | Destruct | Inversion => true,
            // A condition of a rewrite may be false.
            Rewrite | RewriteBack | RewriteIn | RewriteBackIn => action.arity == 1,
            Auto | Eauto | Hints => place > 0,
            _ => false,
        }
    })
}

/// The tree of a search's furthest steps.
pub fn tree(steps: &[Option<Action>]) -> Option<Tree> {
    let mut steps = steps.iter().map(|step| step.as_ref().map_or((HOLE, 0), Action::step));
    Tree::from_steps(&mut steps)
}

/// Shrinks the finished branches of a proof of the first goal. Returns whether all went as expected.
pub fn tidy(shrinker: &mut Shrinker, tree: &mut Tree) -> Result<bool, Stop> {
    if !tree.tactics().contains(&HOLE) {
        return shrinker.shrink(tree);
    }
    let runs = shrinker.session.accepts(&Tree::sentence(&tree.tactic), STEP_LIMIT)?;
    tree.children.iter_mut().try_fold(runs, |runs, child| Ok(runs && tidy(shrinker, child)?))
}

/// Runs the tree on the goal with this number. The session ends anywhere after its present place.
pub fn check(session: &mut Session, goal: usize, tree: &Tree, imports: &[String]) -> Result<Option<Partial>, Stop> {
    let (hole, mut goals) = (Tree::sentence(HOLE), Vec::new());
    for sentence in tree.sentences(goal) {
        if sentence == hole {
            goals.extend(trace::pretty_goal(session, 1)?);
        }
        if !session.accepts(&sentence, STEP_LIMIT)? {
            return Ok(None);
        }
    }
    Ok(Some(Partial { proof: [imports, &tree.lines(&[])].concat().join("\n"), goals }))
}
