//! Proof text from a language model or a coding agent, which may hold tactics and never commands.

use anyhow::{Result, anyhow, ensure};

use crate::lexer::{self, Kind};
use crate::script::{Ending, Script};

/// Ways out of Ltac, into languages that can reach files or run programs.
const ESCAPES: [&str; 6] = ["elpi", "ltac2", "external", "infoH", "Redirect", "hammer"];
/// The imports that a new proof may bring. They add tactics, and change the meaning of no statement.
const TACTIC_MODULES: [&str; 2] = ["Lia", "Lra"];

/// Whether a sentence is surely a tactic. Commands start with a capital or an attribute, perhaps after a selector.
pub fn is_tactic(sentence: &str) -> bool {
    let is_selector = |head: &str| {
        lexer::tokens(head).all(|(_, token)| token == "all" || !lexer::is_name(token))
            || head.trim_start().starts_with('[')
    };
    let rest =
        sentence.split_once(':').filter(|parts| is_selector(parts.0)).map_or(sentence, |parts| parts.1).trim_start();
    let starts_well =
        rest.starts_with(|c: char| c.is_lowercase() || c == '(') && !rest.starts_with("(*") || rest == "Unshelve.";
    starts_well && !lexer::names(sentence).any(|name| ESCAPES.contains(&name))
}

type Proof = (Vec<usize>, Ending);

/// The sentences of a script outside its proofs, each with the proof that it opens.
fn outline(script: &Script) -> Vec<(String, Option<Proof>)> {
    let proofs: Vec<_> =
        script.named_blocks().map(|named| named.1).filter(|block| block.ending != Ending::Missing).collect();
    let (mut all, mut at) = (Vec::new(), 0);
    while at < script.len() {
        let block = proofs.iter().find(|block| block.statement == at);
        all.push((script.sentence(at).to_owned(), block.map(|block| (block.proof().collect(), block.ending))));
        at = block.map_or(at + 1, |block| block.proof().end);
    }
    all
}

/// Succeeds if `new` differs from `old` only by tactics in proofs.
pub fn admits(old: &str, new: &str) -> Result<()> {
    let [old, new] = [old, new]
        .map(|text| Script::parse(text.into()).map_err(|fault| anyhow!("it does not parse: {}", fault.message)));
    let (old, new) = (old?, new?);
    let is_import = |sentence: &str| {
        let names: Vec<&str> =
            lexer::names(sentence).skip_while(|name| ["From", "Coq", "Stdlib"].contains(name)).collect();
        matches!(&names[..], ["Require", "Import", modules @ ..] if modules.iter().all(|module| TACTIC_MODULES.contains(module)))
    };
    let mut kept = outline(&old).into_iter().peekable();
    for (sentence, proof) in outline(&new) {
        let Some((_, before)) = kept.next_if(|known| known.0 == sentence && known.1.is_some() == proof.is_some())
        else {
            ensure!(is_import(&sentence), "it adds or changes a statement or a command: {sentence}");
            continue;
        };
        let Some(((steps, ending), (old_steps, old_ending))) = proof.zip(before) else { continue };
        if !steps.iter().map(|&at| new.sentence(at)).eq(old_steps.iter().map(|&at| old.sentence(at))) {
            let is_closed = ending == old_ending || old_ending == Ending::Admitted && ending == Ending::Qed;
            ensure!(is_closed, "it changes how a proof ends, after {sentence}");
            for (count, &at) in steps.iter().enumerate() {
                let step = new.sentence(at);
                let is_frame = match count {
                    _ if count + 1 == steps.len() => ["Qed.", "Defined.", "Admitted."].contains(&step),
                    0 => step == "Proof." || step.starts_with("Proof using") || step == old.sentence(old_steps[0]),
                    _ => false,
                };
                ensure!(
                    is_frame || new.kind(at) != Kind::Command || is_tactic(step),
                    "it puts a command into a proof: {step}"
                );
            }
        }
    }
    kept.next().map_or(Ok(()), |missing| Err(anyhow!("it removes or changes {}", missing.0)))
}

#[cfg(test)]
mod tests {
    use super::admits;

    const OLD: &str = "Definition two := 2.\nLemma a : two = 2.\nProof.\nAdmitted.\nCheck a.\n";

    #[test]
    fn only_tactics_may_change() {
        let verdict = |(old, new): (&str, &str)| admits(OLD, &OLD.replacen(old, new, 1));
        for change in [
            ("Admitted.", "- { all: simpl. 1: auto. } Qed."),
            ("Definition", "From Coq Require Import Lia.\nDefinition"),
        ] {
            verdict(change).unwrap();
        }
        for change in [
            (":= 2", ":= 3"),
            ("two = 2", "True"),
            ("Check a.", ""),
            ("Lemma", "Axiom no : False. Lemma"),
            ("Lemma", "Require Import Lia Cheats. Lemma"),
            ("Admitted.", "Axiom no : False. destruct no. Qed."),
            ("Admitted.", "#[local] Unset Guard Checking. auto. Qed."),
            ("Admitted.", "Redirect \"x\" Show. auto. Qed."),
            ("Admitted.", "1: Check nat. auto. Qed."),
            ("Admitted.", "1: (* c *) Check nat. auto. Qed."),
            ("Admitted.", "elpi query lp:{{ x }}. Qed."),
            ("Admitted.", "Abort."),
            ("Admitted.", "auto. Save b."),
            ("Admitted.", "auto."),
        ] {
            assert!(verdict(change).is_err(), "{change:?}");
        }
    }
}
