//! The final check of a proof's text: Coq accepts it, and it rests on nothing new.

use std::collections::BTreeSet;

use proofmend_core::Stop;

use crate::lexer;
use crate::project::Project;
use crate::scope::Library;
use crate::session::{Failure, Mark, Recover, Session};

/// Whoever uses the standard library's real numbers has accepted these along with them.
const AXIOMS_OF_REALS: [&str; 4] = ["sig_forall_dec", "sig_not_dec", "functional_extensionality_dep", "classic"];

/// Runs the imports, the statement and the text of a proof from `before`, through its last sentence.
pub fn replay(
    session: &mut Session,
    before: Mark,
    imports: &[String],
    statement: &str,
    proof: &str,
) -> Result<Result<(), String>, Stop> {
    session.seek(before);
    let Ok(sentences) = lexer::split(proof) else { return Ok(Err("the proof does not split into sentences".into())) };
    let sentences = sentences.into_iter().map(|sentence| &proof[sentence.span]);
    for sentence in imports.iter().map(String::as_str).chain([statement]).chain(sentences) {
        if let Err(failure) = session.run(sentence).recover()? {
            return Ok(Err(crate::trace::one_line(&failure.to_string())));
        }
    }
    Ok(if session.proof().is_some() { Err("the proof does not end".into()) } else { Ok(()) })
}

/// The axioms, parameters and admitted lemmas under a name.
fn assumptions(session: &mut Session, name: &str) -> Result<Result<Vec<String>, Failure>, Stop> {
    let printed = session.query(&format!("Print Assumptions {name}.")).recover()?;
    Ok(printed.map(|messages| {
        let lines = messages.last().into_iter().flat_map(|message| message.lines());
        let entries = lines.skip_while(|&line| line != "Axioms:").skip(1).take_while(|&line| line != "Theory:");
        let starts = entries.filter(|line| line.starts_with(lexer::is_word_char) && !line.starts_with("used in "));
        starts.filter_map(|line| lexer::names(line).next()).map(str::to_owned).collect()
    }))
}

/// Why the final check failed.
pub enum Flaw {
    /// Coq gave this error.
    Refused(String),
    /// The proof rests on these new axioms.
    NewAxioms(Vec<String>),
}

/// What a proof may rest on.
pub struct Ground<'a> {
    /// The loaded libraries.
    pub libraries: &'a [Library],
    /// The project, whose own axioms are the user's.
    pub project: &'a Project,
    /// The file's earlier theorems, and the names in the user's own steps and in `--prefer`.
    pub accepted: BTreeSet<&'a str>,
}

impl Ground<'_> {
    fn is_foreign(&self, session: &mut Session, axiom: &str) -> Result<bool, Stop> {
        let located = session.query(&format!("Locate Term {axiom}.")).recover()?.unwrap_or_default().concat();
        let path = located.split_whitespace().nth(1).unwrap_or_default();
        let holds = |library: &&Library| path.strip_prefix(&library.name).is_some_and(|rest| rest.starts_with('.'));
        let library = self.libraries.iter().filter(holds).max_by_key(|library| library.name.len());
        // A standard library that only the proof's own `Require` loads is not in the list.
        let standard = ["Coq.", "Stdlib.", "Corelib."].iter().any(|root| path.starts_with(root));
        let is_standard =
            self.project.bindings.iter().any(|binding| binding.name == "Coq" || binding.name == "Corelib");
        Ok(library.map_or(standard && !is_standard, |library| self.project.source_of(&library.path).is_none()))
    }

    /// A tactic that builds a term from all accepted names that are constants here.
    fn witness(&self, session: &mut Session) -> String {
        let constants = self.accepted.iter().filter(|name| session.query(&format!("Check @{name}.")).is_ok());
        constants.map(|name| format!("pose proof @{name}; ")).collect::<String>() + "exact I"
    }

    /// The assumptions of a theorem that has just been saved. None may be new: an axiom of another
    /// library that neither its statement nor anything accepted rests on.
    pub fn audit(&self, session: &mut Session, theorem: &str) -> Result<Result<Vec<String>, Flaw>, Stop> {
        let all = match assumptions(session, theorem)? {
            Ok(all) => all,
            Err(failure) => return Ok(Err(Flaw::Refused(format!("its assumptions cannot be listed: {failure}")))),
        };
        let mut new = Vec::new();
        for axiom in &all {
            new.extend(self.is_foreign(session, axiom)?.then(|| axiom.clone()));
        }
        if self.libraries.iter().any(|library| library.name.ends_with(".Reals.Rdefinitions")) {
            new.retain(|axiom| !AXIOMS_OF_REALS.contains(&lexer::base_name(axiom)));
        }
        for of_statement in [true, false] {
            if !new.is_empty() {
                let witness = if of_statement {
                    format!("let T := type of @{theorem} in exact T")
                } else {
                    self.witness(session)
                };
                let setup = format!("Definition proofmend_ground := ltac:({witness}).");
                let old = session.after(&setup, |session| assumptions(session, "proofmend_ground"))?;
                let old = old.and_then(Result::ok).unwrap_or_default();
                new.retain(|axiom| !old.contains(axiom));
            }
        }
        Ok(if new.is_empty() { Ok(all) } else { Err(Flaw::NewAxioms(new)) })
    }
}

/// Those of `names` that rest on one of `axioms`.
pub fn resting_on<'n>(
    session: &mut Session,
    names: impl Iterator<Item = &'n str>,
    axioms: &[String],
) -> Result<Vec<String>, Stop> {
    let mut found = Vec::new();
    for name in names {
        let rests = assumptions(session, name)?.is_ok_and(|under| under.iter().any(|axiom| axioms.contains(axiom)));
        found.extend(rests.then(|| name.to_owned()));
    }
    Ok(found)
}

/// The section variables that a saved theorem uses and does not use, the newest first.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Variables {
    /// It will take these as arguments when the section ends.
    pub used: Vec<String>,
    /// It will not take these.
    pub unused: Vec<String>,
}

impl Variables {
    /// Finds out by clearing each variable and then mentioning the theorem.
    pub fn of(session: &mut Session, theorem: &str) -> Result<Self, Stop> {
        if session.scopes().is_empty() {
            return Ok(Self::default());
        }
        let probe = format!(
            r#"Check ltac:(try match goal with v : _ |- _ =>
              (tryif assert_succeeds (clear dependent v; pose proof @{theorem}) then idtac "-" v else idtac "+" v);
              fail end; exact I)."#
        );
        let printed = session.query(&probe).recover()?.unwrap_or_default();
        let signed =
            |sign: &str| printed.iter().filter_map(|line| Some(line.strip_prefix(sign)?.trim().to_owned())).collect();
        Ok(Self { used: signed("+"), unused: signed("-") })
    }

    /// A tactic that clears the unused variables.
    pub fn clear(&self) -> Option<String> {
        (!self.unused.is_empty()).then(|| format!("clear {}", self.unused.join(" ")))
    }
}
