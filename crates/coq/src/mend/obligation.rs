//! All the work on one obligation: passes over its proof, the final check, and the store.

use std::time::Duration;

use proofmend_core::{Budget, Effort, Job, Picture, Stop};
use proofmend_run::{Attempt, Key, thread_cpu};
use serde::{Deserialize, Serialize};

use super::holes::{self, Found, Mender, Stuck};
use super::layout::Layout;
use super::verify::{self, Flaw, Ground, Variables};
use crate::explore::{Prover, Tree};
use crate::guide::{self, Brief};
use crate::lexer;
use crate::method::Setup;
use crate::project::Project;
use crate::script::{self, Ending, Script};
use crate::session::Session;
use crate::study::Study;
use crate::trace;
use crate::walk::Opened;

/// The share of the budget for searching. The rest is for shrinking and checking.
const SEARCH_SHARE: f32 = 0.94;
/// How often a proof that fails its final check may be searched for again.
const RETRIES: usize = 6;

/// An obligation to finish.
pub struct Open<'a> {
    /// Its file.
    pub script: &'a Script,
    /// Its proof as the user wrote it, which the session has just passed.
    pub opened: &'a Opened,
    /// Whether that proof failed.
    pub broken: bool,
    /// Whether that proof is to be hidden.
    pub hidden: bool,
    /// Whether other text may depend on which section variables the theorem takes.
    pub mentioned: bool,
    /// The file's line end.
    pub newline: &'a str,
    /// Its project.
    pub project: &'a Project,
    /// The names of the file's earlier theorems.
    pub earlier: &'a [String],
    /// A digest of all that its result depends on.
    pub key: Key,
}

/// What came of an obligation. The store keeps it as JSON.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Verdict {
    /// A checked text for [`Script::proof_span`]; without `stuck`, a whole proof.
    pub text: Option<String>,
    /// The same proof without the `Proof using` that keeps the theorem's type as it was.
    pub unpinned: Option<String>,
    /// The `Require` lines that it needs.
    pub imports: Vec<String>,
    /// The first goal that stays open.
    pub stuck: Option<Stuck>,
    /// The work that it took.
    pub effort: Effort,
    /// The work of the stored search, if this came from the store.
    #[serde(skip)]
    pub stored: Option<Effort>,
    /// What its searches explored, if they are to be drawn.
    #[serde(skip)]
    pub pictures: Vec<Picture>,
    /// What the proof rests on.
    #[serde(skip)]
    pub assumes: Vec<String>,
    /// Whether the theorem now takes other section variables than it did.
    #[serde(skip)]
    pub retyped: bool,
}

impl Verdict {
    /// A verdict with no proof.
    pub fn stopped(stop: Stop) -> Self {
        Self { stuck: Some(Stuck::at(0, stop)), ..Self::default() }
    }
}

struct Work<'a, 'p, 'j> {
    open: &'a Open<'a>,
    session: &'a mut Session,
    prover: Prover<'p, 'j>,
    budget: Budget,
    /// The section variables of the theorem as the user left it.
    variables: Variables,
    /// Whether `Default Proof Using` is set. It applies only to proofs that start with `Proof`.
    using_by_default: bool,
    found: Found,
}

impl Work<'_, '_, '_> {
    fn declares_variables(&self) -> bool {
        let header = self.open.script.header(&self.open.opened.block);
        header.is_some_and(|header| self.using_by_default || lexer::names(header).any(|word| word == "using"))
    }

    /// What a broken proof used is not known.
    fn is_retyped(&self, now: &Variables) -> bool {
        self.open.mentioned && !self.open.broken && *now != self.variables
    }

    /// One pass. `anew` drops the user's steps, and `using` pins the section variables.
    fn pass(
        &mut self,
        anew: bool,
        holes: usize,
        budget: Budget,
        using: Option<&[String]>,
    ) -> Result<(Option<String>, Vec<Stuck>), Stop> {
        let Open { script, opened: Opened { block, before, .. }, newline, broken, .. } = *self.open;
        self.session.seek(*before);
        for sentence in self.prover.imports.iter().map(String::as_str).chain([script.sentence(block.statement)]) {
            self.session.run(sentence)?;
        }
        let transparent =
            !script::is_theorem(script.sentence(block.statement)) && !holes::is_proposition(self.session, 1)?;
        let (session, prover, found) = (&mut *self.session, &mut self.prover, &mut self.found);
        let (layout, stuck, ordinals) = (Layout::new(script, block, newline), Vec::new(), Default::default());
        let mut mender =
            Mender { session, prover, script, block, layout, budget, holes, found, stuck, broken, ordinals };
        if anew {
            if let Some(header) = script.header(block) {
                mender.session.run(header)?;
            }
            mender.layout.clear(self.open.hidden);
        } else if !mender.body()? {
            return Ok((None, mender.stuck));
        }
        let lines = mender.leftovers()?;
        let Mender { mut layout, stuck, .. } = mender;
        if !lines.is_empty() {
            layout.insert_before(block.body.end, &lines);
        }
        if !stuck.is_empty() {
            let partial = !anew && !broken && !layout.is_empty();
            return Ok((partial.then(|| layout.text()), stuck));
        } else if using.is_some() || anew && !self.using_by_default {
            layout.add_header(using);
        }
        let old = script.sentence(block.proof().end - 1);
        let ending = match block.ending {
            Ending::Qed | Ending::Defined if script::keyword(old) != "Proof" => old,
            _ if transparent => "Defined.",
            _ => "Qed.",
        };
        layout.end(ending, !lines.is_empty());
        Ok((Some(layout.text()), stuck))
    }

    /// Runs a whole proof and audits it. Ctrl-C does not cut this short, so what was found is kept.
    fn check(&mut self, text: &str, job: &Job) -> Result<Result<(Vec<String>, Variables), Flaw>, Stop> {
        let Open { script, opened: Opened { block, before, name }, project, earlier, .. } = self.open;
        let libraries = self.prover.study.libraries(self.session, *before)?;
        let statement = script.sentence(block.statement);
        if let Err(message) = verify::replay(self.session, *before, &self.prover.imports, statement, text)? {
            return Ok(Err(Flaw::Refused(message)));
        }
        let kept =
            block.body.clone().filter(|_| !self.open.hidden).flat_map(|index| lexer::names(script.sentence(index)));
        let accepted = earlier.iter().chain(&job.settings.prefer).map(String::as_str).chain(kept).collect();
        Ok(match (Ground { libraries: &libraries, project, accepted }).audit(self.session, name)? {
            Err(flaw) => Err(flaw),
            Ok(assumes) => Ok((assumes, Variables::of(self.session, name)?)),
        })
    }

    /// Runs a proof that stays admitted. Returns its section variables, if Coq accepts it.
    fn check_partial(&mut self, text: &str, imports: &[String]) -> Result<Option<Variables>, Stop> {
        let Open { script, opened: Opened { block, before, name }, .. } = self.open;
        let replayed = verify::replay(self.session, *before, imports, script.sentence(block.statement), text)?;
        replayed.is_ok().then(|| Variables::of(self.session, name)).transpose()
    }

    /// Puts a `clear` of the unused section variables in front of every proof found.
    fn clear_first(&mut self) {
        for (tree, clear) in self.found.values_mut().zip(self.variables.clear().into_iter().cycle()) {
            if tree.tactic != clear {
                *tree = Tree { tactic: clear, children: vec![tree.clone()] };
            }
        }
    }

    /// Makes the next pass avoid what caused a flaw. Returns the reason for the user.
    fn avoid(&mut self, flaw: Flaw) -> Result<String, Stop> {
        let tactics: Vec<String> = self.found.values().flat_map(Tree::tactics).map(str::to_owned).collect();
        let clear = self.variables.clear();
        let is_clear = |tactic: &String| Some(tactic) == clear.as_ref();
        match flaw {
            Flaw::NewAxioms(axioms) => {
                let mut names: Vec<&str> = tactics.iter().flat_map(|tactic| lexer::names(tactic).skip(1)).collect();
                names.sort_unstable();
                names.dedup();
                let guilty = verify::resting_on(self.session, names.into_iter(), &axioms)?;
                let searching = tactics.into_iter().filter(|tactic| crate::explore::searches(tactic));
                self.prover.banned.extend(if guilty.is_empty() { searching.collect() } else { guilty });
                Ok(format!("the proof needs the axiom {}; `--prefer` with its name allows it", axioms.join(", ")))
            }
            Flaw::Refused(message) if message.contains("not declared") && !tactics.iter().any(is_clear) => {
                self.clear_first();
                Ok(message)
            }
            Flaw::Refused(message) => {
                let unusual: Vec<String> = tactics
                    .iter()
                    .filter(|tactic| guide::label(tactic).is_none() && !is_clear(tactic))
                    .cloned()
                    .collect();
                self.prover.banned.extend(if unusual.is_empty() {
                    tactics.last().cloned().into_iter().collect()
                } else {
                    unusual
                });
                Ok(message)
            }
        }
    }

    /// Later text expects the theorem to take the section variables that it took before.
    fn keep_variables(&mut self, anew: bool, verdict: &mut Verdict, mut now: Variables, job: &Job) -> Result<(), Stop> {
        let Variables { used, unused } = self.variables.clone();
        let wanted =
            if unused.is_empty() && used.len() > 2 { vec!["All".into()] } else { used.iter().rev().cloned().collect() };
        for clearing in [true, false] {
            let more = now.used.iter().any(|name| !used.contains(name));
            if !self.is_retyped(&now) || self.declares_variables() || more != clearing {
                continue;
            } else if clearing {
                self.clear_first();
            }
            let spent = Budget::start(Duration::ZERO, self.session.cpu());
            if let (Some(text), stuck) = self.pass(anew, 1, spent, (!clearing).then_some(&wanted))?
                && stuck.is_empty()
                && let Ok((assumes, variables)) = self.check(&text, job)?
            {
                verdict.unpinned = verdict.text.replace(text).filter(|_| !clearing);
                (verdict.assumes, now) = (assumes, variables);
            }
        }
        verdict.retyped = self.is_retyped(&now);
        Ok(())
    }

    fn search(&mut self, job: &Job) -> Result<Verdict, Stop> {
        let Open { script, opened: Opened { block, .. }, broken, hidden, .. } = *self.open;
        let mut anew = hidden || script.tactics(block).next().is_none();
        let admits = script.tactics(block).flat_map(lexer::names).filter(|word| script::is_admit(word)).count();
        // A broken step may be the fault of earlier ones, so some time is kept to start over.
        let (mut holes, mut share) = if anew { (1, 1.0) } else { (admits.max(1), if broken { 0.7 } else { 1.0 }) };
        let (mut verdict, mut rejection) = (Verdict::default(), None);
        for _ in 0..RETRIES {
            let budget = self.budget.share(share, self.session.cpu());
            let (text, stuck) = self.pass(anew, holes, budget, None)?;
            verdict.imports.clone_from(&self.prover.imports);
            let interruptible = std::mem::replace(&mut self.session.interruptible, false);
            if let Some(text) = text.as_ref().filter(|_| stuck.is_empty()) {
                match self.check(text, job)? {
                    Ok((assumes, variables)) => {
                        verdict = Verdict { text: Some(text.clone()), assumes, stuck: None, ..verdict };
                        self.keep_variables(anew, &mut verdict, variables, job)?;
                        return Ok(verdict);
                    }
                    Err(flaw) => rejection = Some(Stop::Rejected(self.avoid(flaw)?)),
                }
                self.session.interruptible = interruptible;
                continue;
            }
            self.session.interruptible = interruptible;
            if verdict.stuck.is_none() || !anew {
                (verdict.text, verdict.stuck) = (text, stuck.first().cloned());
            }
            let timeouts = stuck.iter().filter(|stuck| stuck.stop == Stop::Timeout).count();
            if self.budget.left(self.session.cpu()) < job.settings.timeout / 10 {
                break;
            } else if broken && !anew && !stuck.iter().any(|stuck| matches!(stuck.stop, Stop::Skipped(_))) {
                (anew, holes, share) = (true, 1, 1.0);
                self.found.clear();
            } else if timeouts > 0 {
                holes = timeouts;
            } else {
                break;
            }
        }
        let mut stuck = verdict.stuck.take().unwrap_or(Stuck::at(0, Stop::Exhausted));
        stuck.stop = rejection.unwrap_or(stuck.stop);
        if let Some(text) = &verdict.text {
            match self.check_partial(text, &verdict.imports)? {
                Some(variables) => verdict.retyped = self.is_retyped(&variables),
                None => verdict.text = None,
            }
        }
        verdict.imports.retain(|_| verdict.text.is_some());
        Ok(Verdict { stuck: Some(stuck), ..verdict })
    }

    /// A stored verdict, if its text still checks.
    fn recall(&mut self, job: &Job) -> Result<Option<Verdict>, Stop> {
        let Some(verdict) = stored(self.open, job).filter(|_| !job.settings.draw) else { return Ok(None) };
        let Some(text) = &verdict.text else { return Ok(Some(verdict)) };
        self.prover.imports.clone_from(&verdict.imports);
        let checked = if verdict.stuck.is_none() {
            self.check(text, job)?.ok()
        } else {
            self.check_partial(text, &verdict.imports)?.map(|variables| (Vec::new(), variables))
        };
        self.prover.imports.clear();

        Ok(checked.map(|(assumes, variables)| Verdict { assumes, retyped: self.is_retyped(&variables), ..verdict }))
    }
}

/// Finishes an obligation, or says where it is stuck. The session ends anywhere inside it.
pub fn finish(
    open: &Open,
    session: &mut Session,
    study: &mut Study,
    setup: Setup,
    job: &Job,
    on_hard: &dyn Fn(),
) -> Verdict {
    let Opened { block, name, before } = open.opened;
    let (own_start, start) = (thread_cpu(), Budget::start(job.settings.timeout, session.cpu()));
    let budget = start.share(SEARCH_SHARE, session.cpu());
    let with = trace::default_tactic(open.script, block);
    let hints = open
        .script
        .tactics(block)
        .filter(|_| open.broken && !open.hidden)
        .map(|sentence| trace::tactic_of(sentence, with.as_deref()).1)
        .collect();
    let brief = Brief { hints, prefer: job.settings.prefer.clone(), ..Brief::new(name, setup, job.settings.shape) };
    let mut prover = Prover::new(study, brief, *before, on_hard);
    prover.pictures = job.settings.draw.then(Vec::new);
    let mut work = Work {
        open,
        session,
        prover,
        budget,
        variables: Variables::default(),
        using_by_default: false,
        found: Found::default(),
    };
    let mut run = || {
        work.variables = Variables::of(work.session, name)?;
        let setting = work.session.query("Test Default Proof Using.").unwrap_or_default().concat();
        work.using_by_default = setting.contains('"');
        work.prover.clear = work.variables.clear().filter(|_| work.declares_variables());
        work.recall(job)?.map_or_else(|| work.search(job), Ok)
    };
    let mut verdict = run().unwrap_or_else(Verdict::stopped);
    work.session.interruptible = true;
    let cpu_s = start.spent(work.session.cpu()).as_secs_f64();
    let (own_cpu_s, Work { prover, found, .. }) = ((thread_cpu() - own_start).as_secs_f64(), work);
    let length = found.values().map(|tree| tree.tactics().len() as u64).sum();
    verdict.effort = Effort { steps: prover.steps, length, attempts: prover.attempts(), cpu_s, own_cpu_s };
    verdict.pictures = prover.pictures.unwrap_or_default();
    remember(open, &verdict, job);
    verdict
}

/// The stored verdict that a search with this budget could not better. It is not checked again here.
pub(super) fn stored(open: &Open, job: &Job) -> Option<Verdict> {
    let verdict: Verdict = job.store.recall(open.key, job.settings.timeout.as_secs_f64())?;
    Some(Verdict { stored: Some(verdict.effort), ..verdict })
}

/// Adds a fresh verdict to the store, unless it says nothing about the obligation.
pub(super) fn remember(open: &Open, verdict: &Verdict, job: &Job) {
    let stop = verdict.stuck.as_ref().map(|stuck| &stuck.stop);
    if verdict.stored.is_some() || matches!(stop, Some(Stop::Interrupted | Stop::Failed(_))) {
        return;
    }
    let attempt = Attempt {
        method: job.settings.method.clone(),
        name: open.opened.name.clone(),
        budget_s: job.settings.timeout.as_secs_f64(),
        cpu_s: verdict.effort.cpu_s,
        solved: stop.is_none(),
        result: serde_json::to_string(verdict).expect("a verdict serialises"),
    };
    crate::corpus::warn_unless_stored(job, job.store.record(open.key, &attempt));
}
