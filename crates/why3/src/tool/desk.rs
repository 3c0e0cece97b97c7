//! One shell for all the threads that work on a file.
//!
//! Requests that wait are served together, since the shell answers only ten times a second. Goals
//! are named by how they were derived, so a shell that died or grew slow is simply replaced.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Result, ensure};
use proofmend_run::{interrupt, thread_cpu};
use rustc_hash::FxHashMap;

use super::run::Task;
pub use super::shell::MAX_COMMAND;
use super::shell::{Id, SPARE_FILE, Shell};
use super::workspace::Workspace;
use crate::session::Element;

/// Listing this many nodes costs about as much as a new shell.
const LISTING_LIMIT: usize = 400_000;

/// Why3 forgets no task, so a shell of more bytes is replaced. Both limits grow for a file that keeps reaching them.
const MEMORY_LIMIT: u64 = 200 << 20;

/// A top-level goal.
#[derive(Debug, Clone)]
pub struct Root {
    pub theory: String,
    pub name: String,
    pub explanation: String,
}

/// A goal: a root, and each command with the subgoal of it that leads on.
#[derive(Debug, Clone, Default)]
pub struct Place {
    pub root: usize,
    pub path: Vec<(Arc<str>, usize)>,
}

impl Place {
    pub fn below(&self, command: &Arc<str>, subgoal: usize) -> Self {
        Self { root: self.root, path: [&self.path[..], &[(command.clone(), subgoal)]].concat() }
    }
}

/// How much of a goal is shown.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sight {
    /// With the declarations of its own module.
    Local,
    /// With all that it imports.
    Full,
}

/// What to do at one goal.
#[derive(Debug, Clone, Default)]
pub struct Request {
    pub place: Place,
    /// A transformation, and the most subgoals that it may leave. Then they are printed, not the goal.
    pub command: Option<(Arc<str>, usize)>,
    pub drivers: Vec<usize>,
    pub sight: Option<Sight>,
}

/// A goal as far as it was asked for.
#[derive(Debug, Default)]
pub struct Shown {
    pub explanation: String,
    pub sequent: Option<String>,
    /// By driver. One that cannot express the goal has none.
    pub tasks: Vec<(usize, Arc<Task>)>,
}

/// The goal or its subgoals, or why there are none.
pub type Reply = Result<Vec<Shown>, String>;

/// Requests, and where their replies go with the CPU seconds that they took.
pub type Order = (Vec<Request>, mpsc::Sender<(Vec<Reply>, f32)>);

/// A session may name anything as a transformation, but the shell's own commands must not be run for it.
fn is_transformation(command: &str) -> bool {
    let name = command.split(' ').next().unwrap_or_default();
    let is_plain = name.len() > 2 && name.starts_with(|c: char| c.is_ascii_lowercase());
    is_plain
        && !["goto", "edit", "replay", "bisect", "clean", "mark"].contains(&name)
        && command.len() <= MAX_COMMAND
        && !command.contains('\n')
}

/// The shell's owner.
pub struct Desk<'a> {
    workspace: &'a Workspace<'a>,
    pub loaded: Loaded,
}

/// What a desk holds. It can go to another on the same text and folder.
#[derive(Default)]
pub struct Loaded {
    pub roots: Vec<Root>,
    drivers: Vec<PathBuf>,
    shell: Option<Shell>,
    /// What each command made of a goal: the node of the transformation, unless it failed.
    applied: FxHashMap<(Id, Arc<str>), Option<Id>>,
    root_ids: Vec<Id>,
    /// The CPU seconds of the shells that are gone.
    retired: f32,
    restarts: u32,
}

impl<'a> Desk<'a> {
    /// Loads the file, and lists its goals.
    pub fn open(workspace: &'a Workspace<'a>, drivers: Vec<PathBuf>) -> Result<Self> {
        let text = &workspace.source.text;
        let spares =
            (0..=text.matches("module").count() + text.matches("theory").count()).map(|n| format!("goal g{n}: true\n"));
        fs::write(workspace.path(SPARE_FILE), format!("module Spare\n{}end\n", spares.collect::<String>()))?;
        let mut desk = Self::resume(workspace, Loaded { drivers, ..Loaded::default() });
        desk.start()?.save()?;
        let session = Element::parse(&fs::read_to_string(desk.folder().join(crate::session::FILE))?)?;
        let file = session.all("file").find(|file| file.file_name() == workspace.name);
        let Loaded { roots, root_ids, .. } = &mut desk.loaded;
        for theory in file.iter().flat_map(|file| file.all("theory")) {
            roots.extend(theory.all("goal").map(|goal| Root {
                theory: theory.get("name").into(),
                name: goal.get("name").into(),
                explanation: goal.get("expl").into(),
            }));
        }
        ensure!(roots.len() == root_ids.len(), "why3 shell lists other goals than it saves");
        Ok(desk)
    }

    pub fn resume(workspace: &'a Workspace<'a>, loaded: Loaded) -> Self {
        Self { workspace, loaded }
    }

    fn folder(&self) -> PathBuf {
        self.workspace.path(format!("shell{}", self.loaded.restarts))
    }

    fn start(&mut self) -> Result<&mut Shell> {
        if self.loaded.shell.is_none() {
            fs::create_dir_all(self.folder())?;
            let files = [SPARE_FILE, &self.workspace.name].map(Element::file);
            fs::write(self.folder().join(crate::session::FILE), Element::session(files.into()).to_text())?;
            let mut shell = Shell::open(self.workspace, &self.folder(), &self.loaded.drivers)?;
            shell.patience = (self.workspace.settings.timeout / 3).max(Duration::from_secs(2));
            // Its list of the session follows its greeting.
            shell.sync()?;
            self.loaded.applied.clear();
            self.loaded.root_ids = shell.goals();
            self.loaded.shell = Some(shell);
        }
        Ok(self.loaded.shell.as_mut().expect("it was just started"))
    }

    fn retire(&mut self) {
        self.loaded.retired += self.loaded.shell.take().map_or(0.0, |mut shell| shell.cpu());
        self.loaded.restarts += 1;
    }

    /// The CPU seconds of all its shells.
    pub fn cpu(&mut self) -> f32 {
        self.loaded.retired + self.loaded.shell.as_mut().map_or(0.0, Shell::cpu)
    }

    /// Answers orders until no sender is left.
    pub fn serve(&mut self, orders: mpsc::Receiver<Order>) {
        while let Ok(first) = orders.recv() {
            let batch: Vec<Order> = [first].into_iter().chain(orders.try_iter()).collect();
            let patience = 1 + self.loaded.restarts as usize / 2;
            if self.loaded.shell.as_ref().is_some_and(|shell| {
                shell.listed > LISTING_LIMIT * patience || shell.memory() > MEMORY_LIMIT * patience as u64
            }) {
                self.retire();
            }
            self.fill(&batch);
        }
    }

    /// If the shell dies on several orders, each gets a try of its own, so that only the guilty one fails.
    fn fill(&mut self, batch: &[Order]) {
        let before = self.cpu() + thread_cpu().as_secs_f32();
        let requests: Vec<&Request> = batch.iter().flat_map(|order| &order.0).collect();
        let replies = self.answer(&requests).inspect_err(|_| self.retire());
        if replies.is_err() && batch.len() > 1 && !interrupt::requested() {
            return batch.chunks(1).for_each(|alone| self.fill(alone));
        }
        let replies = replies.unwrap_or_else(|error| requests.iter().map(|_| Err(format!("{error:#}"))).collect());
        let work = |replies: &[Reply]| {
            let goals = replies.iter().flatten().flatten();
            (replies.len() + goals.map(|goal| 1 + 3 * goal.tasks.len()).sum::<usize>()) as f32
        };
        let price = (self.cpu() + thread_cpu().as_secs_f32() - before) / work(&replies).max(1.0);
        let mut replies = replies.into_iter();
        for (requests, sender) in batch {
            let own: Vec<Reply> = replies.by_ref().take(requests.len()).collect();
            let seconds = price * work(&own);
            let _ = sender.send((own, seconds));
        }
    }

    /// The node of a request, or `None` if a transformation on the way fails; or else the first one not yet applied.
    fn resolve(&self, request: &Request) -> Result<Option<Id>, (Id, Arc<str>)> {
        let children = &self.loaded.shell.as_ref().expect("a shell runs").heard.children;
        let apply = |goal: Option<Id>, command: &Arc<str>| match goal.map(|goal| (goal, command.clone())) {
            Some(key) => self.loaded.applied.get(&key).copied().ok_or(key),
            None => Ok(None),
        };
        let mut node = self.loaded.root_ids.get(request.place.root).copied();
        for (command, subgoal) in &request.place.path {
            node = apply(node, command)?.and_then(|applied| children.get(&applied)?.get(*subgoal).copied());
        }
        request.command.as_ref().map_or(Ok(node), |(command, _)| apply(node, command))
    }

    /// Applies what the requests need, one level of the tree in each exchange.
    fn derive(&mut self, requests: &[&Request]) -> Result<Vec<Option<Id>>> {
        loop {
            let missing: FxHashMap<Id, Arc<str>> =
                requests.iter().filter_map(|request| self.resolve(request).err()).collect();
            if missing.is_empty() {
                return Ok(requests.iter().map(|request| self.resolve(request).unwrap_or_default()).collect());
            }
            let shell = self.loaded.shell.as_mut().expect("a shell runs");
            let newest = |shell: &Shell, goal: &Id| shell.heard.children.get(goal).and_then(|all| all.last().copied());
            let before: Vec<Option<Id>> = missing.keys().map(|goal| newest(shell, goal)).collect();
            let sendable = missing.iter().filter(|(_, command)| is_transformation(command));
            shell.exchange(
                &sendable.map(|(goal, command)| (*goal, vec![command.to_string()])).collect::<Vec<_>>(),
                true,
            )?;
            for ((goal, command), before) in missing.into_iter().zip(before) {
                // A new node without subgoals closes the goal only if Why3 says so.
                let is_step = |node: &Id| shell.heard.children.contains_key(node) || shell.heard.proved.contains(node);
                self.loaded
                    .applied
                    .insert((goal, command), newest(shell, &goal).filter(|&node| Some(node) != before).filter(is_step));
            }
        }
    }

    fn answer(&mut self, requests: &[&Request]) -> Result<Vec<Reply>> {
        self.start()?;
        let nodes = self.derive(requests)?;
        let shell = self.loaded.shell.as_mut().expect("a shell runs");
        let (mut goals, mut orders, mut watched) = (Vec::new(), Vec::new(), Vec::new());
        for (request, node) in requests.iter().zip(nodes) {
            let subgoals = |node| shell.heard.children.get(&node).cloned().unwrap_or_default();
            goals.push(node.and_then(|node| match &request.command {
                Some((_, most)) => Some(subgoals(node)).filter(|subgoals| subgoals.len() <= *most),
                None => Some(vec![node]),
            }));
            if let (Some(node), Some(Some([_, ..]))) = (node, goals.last().map(Option::as_deref)) {
                let full = (request.sight == Some(Sight::Full)).then(|| "gf".to_owned());
                orders.push((node, request.drivers.iter().map(|driver| format!("D{driver}")).chain(full).collect()));
                watched.extend(request.sight.map(|_| node));
            }
        }
        shell.exchange(&orders, false)?;
        let mut sequents = shell.sequents(&watched)?;
        let mut show = |goal: Id, drivers: &[usize]| {
            let mut task = |driver| Task::new(self.workspace.path(shell.heard.tasks.remove(&(goal, driver))?)).ok();
            let tasks = drivers.iter().filter_map(|&driver| Some((driver, Arc::new(task(driver)?)))).collect();
            let explanation = shell.heard.explanations.get(&goal).cloned().unwrap_or_default();
            Shown { explanation, sequent: sequents.remove(&goal), tasks }
        };
        let reply = |(request, goals): (&&Request, Option<Vec<Id>>)| {
            let goals = goals.ok_or("the transformation does not apply")?;
            Ok(goals.into_iter().map(|goal| show(goal, &request.drivers)).collect())
        };
        Ok(requests.iter().zip(goals).map(reply).collect())
    }
}

/// Has Why3 load the session in `folder` and save it again: it pairs old goals with new ones, marks
/// what is obsolete, and writes the goals' shapes.
pub fn refresh(workspace: &Workspace, folder: &std::path::Path) -> Result<()> {
    Shell::open(workspace, folder, &[])?.save()
}
