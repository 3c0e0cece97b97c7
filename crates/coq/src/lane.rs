//! A lane: one Coq process that walks a file and works on the obligations that no other lane has.

use std::sync::Arc;

use proofmend_core::{Diagnostic, Edit, Event, Outcome, Selection, Status, Stop};
use proofmend_run::{Key, interrupt};

use crate::board::{Board, Change};
use crate::lexer;
use crate::mend::{self, Open, Verdict};
use crate::script::{self, Ending, Script};
use crate::session::Session;
use crate::study::Study;
use crate::walk::{self, Fault, Item, Opened, Walk};
use crate::warm;

/// The state of one lane.
pub struct Lane<'a> {
    board: &'a Board<'a>,
    /// Its Coq.
    pub session: Session,
    study: Study<'a>,
    /// A digest of the text so far, without the bodies of opaque proofs.
    context: Key,
    /// The sentences before this one are in `context`.
    digested: usize,
    earlier: Vec<String>,
    on_hard: &'a dyn Fn(usize),
}

impl<'a> Lane<'a> {
    /// A lane at the top of the file. `on_hard` hears of each statement that is not easy to prove.
    pub fn new(board: &'a Board<'a>, on_hard: &'a dyn Fn(usize)) -> Self {
        let Board { file, run, job, .. } = board;
        let (study, settings) = (Study::new(file, run, job), &job.settings);
        let context = Key::of(&(
            (env!("CARGO_PKG_VERSION"), &run.install.version, &file.project),
            (&settings.method, &settings.prefer, settings.redo),
        ));
        let context = settings.llm.as_ref().map_or(context, |client| Key::of(&(context, format!("{client:?}"))));
        let mut session = if settings.warm { warm::take(file) } else { file.session() };
        // To interrupt a sentence ends the process, which a warm-up is there to keep.
        session.interruptible = !matches!(settings.selection, Selection::Nothing);
        Self { board, session, study, context, digested: 0, earlier: Vec::new(), on_hard }
    }

    /// Walks to the end of the file, or of what is selected in it.
    pub fn walk(&mut self) -> Result<(), Stop> {
        let script = &self.board.file.script;
        let (mut walk, mut faulted) = (Walk::new(script, &mut self.session), false);
        while !interrupt::requested()
            && self.board.has_work_from(self.digested)
            && let Some(item) = walk.next(&mut self.session)?
        {
            match item {
                Item::Proof(opened) => self.proof(&opened)?,
                Item::Boundary(sentence) if script::keyword(script.sentence(sentence)) == "Admit" => {
                    self.obligations(sentence)?
                }
                Item::Boundary(_) => {}
                Item::Fault(fault) => {
                    let text = script.sentence(fault.sentence);
                    let loader = if std::mem::replace(&mut faulted, true) { None } else { self.board.file.loader() };
                    if self.board.claim(fault.sentence) {
                        match &loader {
                            Some(loader) => self.board.note(format!(
                                "skipped: it runs only inside files that load it, such as {}",
                                loader.display()
                            )),
                            None => self.report_fault(fault),
                        }
                    }
                    if script::is_require(text) || loader.is_some() {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    fn report_fault(&mut self, fault: Fault) {
        let (script, text) = (&self.board.file.script, self.board.file.script.sentence(fault.sentence));
        let mut diagnostic = fault.reworded(&mut self.session, script).diagnostic(script);
        if script::is_require(text) {
            diagnostic.message = format!("{}\n{}", diagnostic.message, self.board.file.project.advice());
        }
        self.board.report(Outcome::error(script::declared_name(text).unwrap_or_default(), diagnostic));
    }

    /// Takes the text up to a sentence into the digest, with the files that it loads.
    fn digest(&mut self, end: usize) {
        let file = &self.board.file;
        for sentence in (self.digested..end).map(|index| file.script.sentence(index)) {
            self.context = Key::of(&(self.context, sentence, file.loaded_by(sentence)));
        }
        self.digested = end;
    }

    fn selected(&self, name: &str, statement: usize) -> bool {
        let dotted: Vec<&str> = self.session.scopes().iter().map(String::as_str).chain([name]).collect();
        let offset = self.board.file.script.span(statement).start;
        let selection = &self.board.job.settings.selection;
        // A section is no part of a name, and Coq does not say which scopes are sections.
        let qualified = |wanted: &String| {
            let (mut parts, mut scopes) = (wanted.rsplit('.'), dotted.iter().rev());
            parts.next() == scopes.next().copied() && parts.all(|part| scopes.any(|scope| *scope == part))
        };
        match selection {
            Selection::Names(names) => names.iter().any(qualified),
            other => other.contains(&self.board.source.path, name, offset),
        }
    }

    fn finish(&mut self, script: &Script, opened: &Opened, at: usize, broken: bool) -> Result<Verdict, Stop> {
        let Board { source, file, run, job, .. } = self.board;
        (job.report)(Event::Started(opened.name.clone()));
        let (offset, hidden) = (file.script.span(at).start, job.settings.redo);
        let lead = source.text[..offset].rsplit('\n').next().unwrap_or_default();
        let libraries = self.study.libraries(&mut self.session, opened.before)?;
        let (text, newline) = (&script.text[script.proof_span(&opened.block)], source.newline(offset));
        let mentioned = !self.session.scopes().is_empty() && self.board.is_mentioned(&opened.name, at);
        // The peer uses no model, and only the paper's searches have a shape.
        let guidance = run.setup.map(|setup| (run.model().ids, setup.order.map(|_| job.settings.shape)));
        let key = Key::of(&(self.context, guidance, &*libraries, &opened.name, lead, newline, text, mentioned));
        let open = Open {
            script,
            opened,
            broken,
            hidden,
            mentioned,
            newline,
            project: &file.project,
            earlier: &self.earlier,
            key,
        };
        Ok(match run.setup {
            Some(setup) => mend::finish(&open, &mut self.session, &mut self.study, setup, job, &|| (self.on_hard)(at)),
            None => mend::hammer(&open, &mut self.session, job),
        })
    }

    fn proof(&mut self, opened: &Opened) -> Result<(), Stop> {
        let (script, Opened { block, name, before }) = (&self.board.file.script, opened);
        let (redo, in_scope) = (self.board.job.settings.redo, !self.session.scopes().is_empty());
        self.digest(block.statement + 1);
        let selected = self.selected(name, block.statement);
        let fault = walk::run_proof(&mut self.session, script, block)?;
        let fault = fault.map(|fault| if selected { fault.reworded(&mut self.session, script) } else { fault });
        if fault.is_some() {
            self.session.run(if block.ending == Ending::Abort { "Abort." } else { "Admitted." })?;
        }
        let (broken, passed) = (fault.is_some(), self.session.mark());
        let as_written: Vec<String> = self.session.sentences(*before, passed).map(str::to_owned).collect();
        let mut verdict = None;
        if selected && block.ending != Ending::Abort && (broken || redo || block.ending == Ending::Admitted) {
            if self.board.claim(block.statement) {
                let found =
                    self.finish(script, opened, block.statement, broken && !redo).unwrap_or_else(Verdict::stopped);
                let outcome = self.outcome(script, opened, block.statement, &found, fault.as_ref().filter(|_| !redo));
                let edit = found.text.clone().map(|text| Edit { range: script.proof_span(block), text });
                let later_text_may_differ = block.ending == Ending::Defined && !broken;
                self.board.post(block.statement, Change::new(edit, &found, vec![outcome], later_text_may_differ));
                self.board.decide(block.statement, found);
            }
            // What follows a broken proof may depend on how it is mended.
            verdict = self.board.verdict(block.statement, broken && (in_scope || block.ending == Ending::Defined));
        }
        let usable = |verdict: &Arc<Verdict>| !redo && (broken || verdict.imports.is_empty() && !verdict.retyped);
        let statement = script.sentence(block.statement);
        if let Some(verdict) = verdict.filter(usable)
            && let Some(text) = &verdict.text
            && mend::replay(&mut self.session, *before, &verdict.imports, statement, text)?.is_ok()
            && let Ok(mended) = Script::parse(format!("{statement}{text}"))
        {
            let (mended_block, mended) = (mended.block(0), Arc::new(mended));
            self.study.pass(&mended, &mended_block, name, Some(before + verdict.imports.len() + 1));
        } else {
            self.session.seek(*before);
            as_written.iter().try_for_each(|sentence| self.session.run(sentence))?;
            if block.ending != Ending::Abort {
                self.study.pass(script, block, name, (!broken).then_some(before + 1));
            }
        }
        self.earlier.extend((block.ending != Ending::Abort).then(|| name.clone()));
        match block.ending {
            Ending::Defined => self.digest(block.proof().end),
            _ => self.digested = block.proof().end,
        }
        Ok(())
    }

    /// Works on what `Admit Obligations` gives up, as if each had its `Next Obligation`.
    fn obligations(&mut self, sentence: usize) -> Result<(), Stop> {
        let Board { source, file, .. } = self.board;
        let (span, start) = (file.script.span(sentence), self.session.mark());
        if self.board.is_partial() || !self.board.claim(sentence) {
            return Ok(());
        }
        self.digest(sentence + 1);
        let of: String = script::words(file.script.sentence(sentence))
            .skip(2)
            .filter(|word| lexer::is_name(word))
            .map(|word| format!(" {word}"))
            .collect();
        let (next, newline) = (format!("Next Obligation{of}."), source.newline(span.start));
        let script = Script::parse(format!("{next}{newline}Admitted.")).map_err(|error| Stop::Failed(error.message))?;
        let (mut all, mut texts, mut outcomes) = (Verdict::default(), Vec::new(), Vec::new());
        while self.session.accepts(&next, self.session.command_timeout())? {
            let name = self.session.proof().unwrap_or_default().to_owned();
            let opened = Opened { block: script.block(0), name, before: self.session.mark() - 1 };
            self.session.run("Admitted.")?;
            let mut verdict = Verdict::default();
            if self.selected(&opened.name, sentence) {
                verdict = self.finish(&script, &opened, sentence, false).unwrap_or_else(Verdict::stopped);
                outcomes.push(self.outcome(&script, &opened, sentence, &verdict, None));
            }
            let text = verdict.text.as_deref().unwrap_or(&script.text[next.len()..]);
            mend::replay(&mut self.session, opened.before, &verdict.imports, &next, text)?.map_err(Stop::Failed)?;
            texts.push(format!("{next}{text}"));
            all.text = all.text.or(verdict.text);
            all.imports.extend(verdict.imports);
        }
        let edit = all.text.is_some().then(|| Edit { range: span, text: texts.join(newline) });
        self.board.post(sentence, Change::new(edit, &all, outcomes, true));
        self.session.seek(start);
        Ok(())
    }

    /// The report on an obligation that starts at the file's sentence `at`.
    fn outcome(
        &self,
        script: &Script,
        opened: &Opened,
        at: usize,
        verdict: &Verdict,
        fault: Option<&Fault>,
    ) -> Outcome {
        let file = &self.board.file.script;
        let status = match verdict.stuck.as_ref().map(|stuck| &stuck.stop) {
            None => Status::Proved,
            Some(Stop::Failed(_)) => Status::Error,
            Some(_) => Status::Unproved,
        };
        let diagnostic = verdict.stuck.as_ref().map(|stuck| match fault {
            Some(fault) if at + stuck.sentence <= fault.sentence => fault.diagnostic(script),
            _ => {
                let inside = (at + stuck.sentence).min(file.len() - 1);
                let ends = opened.block.statement + stuck.sentence >= opened.block.body.end;
                let message = if status == Status::Error { stuck.stop.to_string() } else { "stuck here".into() };
                let empty = ends && (opened.block.body.len() <= 1 || self.board.job.settings.redo);
                Diagnostic { span: file.span(if empty { at } else { inside }), message }
            }
        });
        Outcome {
            effort: verdict.effort,
            stored: verdict.stored,
            proof: verdict.text.as_ref().map(|text| text.trim().to_owned()),
            imports: verdict.imports.clone(),
            assumes: verdict.assumes.clone(),
            stop: verdict.stuck.as_ref().map(|stuck| stuck.stop.clone()),
            goal: verdict.stuck.as_ref().and_then(|stuck| stuck.goal.clone()),
            furthest: verdict.stuck.as_ref().and_then(|stuck| stuck.furthest.clone()),
            pictures: verdict.pictures.clone(),
            diagnostic,
            ..Outcome::new(&opened.name, file.span(at).start, status)
        }
    }
}
