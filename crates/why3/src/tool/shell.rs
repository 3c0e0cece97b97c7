//! `why3 shell` as a server that transforms and prints goals. The file is loaded once.
//!
//! The shell is made for people, and these facts of its source (`why3shell.ml`) make it fit a program:
//! - Each read of at most 256 bytes is one command, so commands padded to that length can be queued.
//! - The debug flag `shell_proto` says when a command was read, when commands were carried out, and
//!   which nodes they made. They are carried out ten times a second, so they are best sent together.
//! - Input is read only when no transformation or printing is left to do.
//! - A prover call prints its task before it starts Why3's server. Here there is no server, so the
//!   call fails and leaves the file, which the debug flag `call_prover` names.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use proofmend_run::{Deadline, MOST_OUTPUT, Process};
use rustc_hash::{FxHashMap, FxHashSet};

use super::conf::Section;
use super::workspace::Workspace;

/// The longest command.
pub const MAX_COMMAND: usize = 255;
/// The commands that must come as they are, and so last in the pipe.
const UNPADDED: [&str; 2] = ["Save", "gf"];
/// As many commands as surely fit a pipe.
const QUEUE: usize = 32;
/// A command that does nothing.
const IDLE: &str = "sync";
/// What the shell prints after the files, and before the session.
const GREETING: &str = "Session initialized successfully\nroot";
/// The file whose goals are there to be transformed: see [`Shell::padding`].
pub const SPARE_FILE: &str = "spare.mlw";

/// The number of a node of the session.
pub type Id = usize;

/// What the output has said so far.
#[derive(Default)]
pub struct Heard {
    /// The nodes below each node, oldest first.
    pub children: FxHashMap<Id, Vec<Id>>,
    pub explanations: FxHashMap<Id, String>,
    /// The file names of tasks, by goal and driver.
    pub tasks: FxHashMap<(Id, usize), String>,
    /// The nodes that Why3 holds proved.
    pub proved: FxHashSet<Id>,
    /// How many nodes there are.
    pub nodes: usize,
    parents: FxHashMap<Id, Id>,
    highest: Id,
    /// How many nodes the shell's front end knows of.
    shown: usize,
    /// Whether there is news that has not reached the front end.
    unshown: bool,
    commands: usize,
    carried_out: bool,
    loaded: bool,
    spare_file: Option<Id>,
    focus: Id,
    sequents: FxHashMap<Id, String>,
    /// Whether a goal's text that comes now answers a move.
    just_moved: bool,
    in_sequent: bool,
    /// The driver and the file of the prover call under way.
    call: Option<(Option<usize>, Option<String>)>,
}

fn number_after(text: &str, marker: &str) -> Option<usize> {
    text.split_once(marker)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

impl Heard {
    fn line(&mut self, raw: &str) {
        let line = raw.trim_start_matches("> ");
        self.in_sequent &= line.len() == raw.len() && !line.starts_with("<shell_proto>");
        if self.in_sequent {
            self.sequents.entry(self.focus).or_default().extend([line, "\n"]);
        } else if let Some(event) = line.strip_prefix("<shell_proto>") {
            self.event(event);
        } else if line.starts_with("<call_prover>") || self.call.is_some() {
            let (driver, file) = self.call.get_or_insert_default();
            *driver = driver.or(number_after(line, "driver:"));
            if let Some((_, name)) = line.rsplit_once("/why_") {
                *file = Some(format!("why_{}", name.trim_end_matches([']', ' '])));
            }
        } else if line.starts_with("Goal is:") {
            self.in_sequent = std::mem::take(&mut self.just_moved);
        } else {
            self.spare_file = self.spare_file.or_else(|| number_after(line, &format!("File {SPARE_FILE}, id ")));
            for goal in line.split("{ Goal=").skip(1) {
                if let (Some((name, _)), Some(id)) = (goal.split_once("], id = "), number_after(goal, "], id = ")) {
                    let explanation = name.split_once(" [").unwrap_or_default().1;
                    self.explanations.entry(id).or_insert_with(|| explanation.to_owned());
                }
            }
        }
    }

    fn event(&mut self, event: &str) {
        if event.starts_with("[request]") {
            (self.commands, self.carried_out) = (self.commands + 1, false);
            let target = number_after(event, ">get task(");
            (self.focus, self.just_moved) = (target.unwrap_or(self.focus), target.is_some());
            self.sequents.remove(&target.unwrap_or_default());
        } else if event == "get requests" {
            self.carried_out = true;
        } else if event == "get notified" {
            (self.shown, self.unshown) = (self.nodes, false);
        } else if let Some(news) = event.strip_prefix("[notification]<shell_proto>") {
            self.unshown |= !news.starts_with("info Unknown command");
            self.proved.extend(number_after(news, "node change ").filter(|_| news.ends_with(": proved=true")));
            self.loaded |= news.starts_with("info Session initialized successfully");
            if let (Some(id), Some(parent)) = (number_after(news, "new node = "), number_after(news, "parent = ")) {
                self.children.entry(parent).or_default().push(id);
                self.parents.insert(id, parent);
                (self.nodes, self.highest) = (self.nodes + 1, id);
            } else if let Some((Some(driver), Some(file))) = self.call.take()
                && let Some(goal) = number_after(news, "node change ").and_then(|attempt| self.parents.get(&attempt))
            {
                self.tasks.insert((*goal, driver), file);
            }
        }
    }
}

/// A running shell.
pub struct Shell {
    process: Process,
    unread: Vec<u8>,
    /// The CPU time that it may use without a word.
    pub patience: Duration,
    interruptible: bool,
    pub heard: Heard,
    sent: usize,
    /// The nodes that its moves have listed: every move prints the whole session.
    pub listed: usize,
}

impl Shell {
    /// Opens the session in `folder`, with a command `D0`, `D1` and so on to print for each driver.
    /// One without drivers has little to do, and does it even after Ctrl-C, so that proofs can be saved.
    pub fn open(workspace: &Workspace, folder: &Path, drivers: &[PathBuf]) -> Result<Self> {
        let libdir = workspace.path("lib");
        if fs::create_dir(&libdir).is_ok() {
            std::os::unix::fs::symlink(
                Path::new(&workspace.install.main.get("libdir")).join("plugins"),
                libdir.join("plugins"),
            )?;
        }
        let entry = |(number, driver): (usize, &PathBuf)| {
            let section = Section::new("prover").with("name", format!("D{number}")).with("version", 1);
            section.with("command", format!("driver:{number} %f")).with("driver", driver.display())
        };
        let provers: Vec<Section> = drivers.iter().enumerate().map(entry).collect();
        let mut command = workspace.command("shell", &provers, Some(&libdir))?;
        let process =
            Process::spawn(command.arg("--debug=shell_proto,call_prover").arg(folder), workspace.settings.memory)?;
        let patience = workspace.settings.command_timeout;
        let mut shell = Self {
            process,
            unread: Vec::new(),
            patience,
            interruptible: !drivers.is_empty(),
            heard: Heard::default(),
            sent: 0,
            listed: 0,
        };
        shell.wait(|heard| heard.shown > 0)?;
        ensure!(shell.heard.loaded, "Why3 does not accept the file");
        // It now prints the user's text, which must not be taken for its own words.
        loop {
            if let Some(end) = memchr::memmem::rfind(&shell.unread, GREETING.as_bytes()) {
                shell.unread.drain(..end);
                return Ok(shell);
            }
            let mut deadline = shell.deadline();
            shell.process.read(&mut shell.unread, &mut deadline).context("why3 shell")?;
        }
    }

    fn deadline(&mut self) -> Deadline {
        self.process.deadline(self.patience).interruptible(self.interruptible)
    }

    /// The CPU seconds that it has used.
    pub fn cpu(&mut self) -> f32 {
        self.process.quick_cpu().as_secs_f32()
    }

    /// The bytes that it holds.
    pub fn memory(&self) -> u64 {
        self.process.memory()
    }

    fn wait(&mut self, done: impl Fn(&Heard) -> bool) -> Result<()> {
        let (mut start, mut searched, mut taken, mut last) = (0, 0, 0, String::new());
        while !done(&self.heard) {
            if let Some(length) = memchr::memchr(b'\n', &self.unread[searched..]) {
                self.heard.line(&String::from_utf8_lossy(&self.unread[start..searched + length]));
                searched += length + 1;
                start = searched;
                continue;
            }
            // Each word renews its patience, so time alone would never end a flood.
            taken += start;
            if taken > MOST_OUTPUT {
                return Err(self.process.flooded()).context("why3 shell");
            }
            if start > 0 {
                last = String::from_utf8_lossy(&self.unread[start.saturating_sub(200)..start]).into_owned();
            }
            self.unread.drain(..std::mem::take(&mut start));
            searched = self.unread.len();
            let mut deadline = self.deadline();
            self.process
                .read(&mut self.unread, &mut deadline)
                .with_context(|| format!("why3 shell stopped after `{}`", last.trim()))?;
        }
        self.unread.drain(..start);
        Ok(())
    }

    /// Returns when the commands have been read.
    fn send(&mut self, commands: &[String]) -> Result<()> {
        let runs = commands.split_inclusive(|command| UNPADDED.contains(&command.as_str()));
        for queue in runs.flat_map(|run| run.chunks(QUEUE)) {
            let line = |command: &String| match UNPADDED.contains(&command.as_str()) {
                true => format!("{command}\n"),
                false => format!("{command}{}\n", " ".repeat(MAX_COMMAND - command.len())),
            };
            let mut deadline = self.deadline();
            self.process
                .write(queue.iter().map(line).collect::<String>().as_bytes(), &mut deadline)
                .context("why3 shell")?;
            self.sent += queue.len();
            let sent = self.sent;
            self.wait(|heard| heard.commands >= sent)?;
        }
        Ok(())
    }

    /// Returns when the shell has nothing left to do or to print.
    pub fn sync(&mut self) -> Result<()> {
        self.send(&[IDLE.to_owned()])
    }

    /// Returns when the commands have had their whole effect.
    fn carry_out(&mut self, commands: &[String]) -> Result<()> {
        self.send(commands)?;
        self.wait(|heard| heard.carried_out)?;
        self.sync()
    }

    fn goto(&mut self, node: Id) -> String {
        self.listed += self.heard.nodes;
        format!("goto {node:0>250}")
    }

    /// The shell goes only to numbers up to its count of nodes, and theories without goals have a
    /// number but are not counted. These commands make the nodes that bring the last ones in reach.
    fn padding(&mut self) -> Result<Vec<String>> {
        let first = |node: Id| self.heard.children.get(&node)?.first().copied();
        let goal = self.heard.spare_file.and_then(first).and_then(first).context("why3 shell lists no spare goal")?;
        let cases = (0..(self.heard.highest - self.heard.nodes).div_ceil(3)).map(|case| self.sent + case);
        let cases: Vec<String> = cases.map(|case| format!("case ({case} = {case})")).collect();
        Ok([vec![self.goto(goal)], cases].concat())
    }

    /// Gives each node its commands. Those that make nodes to be visited next are `growing`.
    pub fn exchange(&mut self, orders: &[(Id, Vec<String>)], growing: bool) -> Result<()> {
        let Some(highest) = orders.iter().map(|order| order.0).max() else { return Ok(()) };
        if highest > self.heard.nodes {
            let padding = self.padding()?;
            self.carry_out(&padding)?;
            ensure!(highest <= self.heard.nodes, "why3 shell cannot reach a goal");
        }
        self.wait(|heard| highest <= heard.shown)?;
        let mut commands = Vec::new();
        for (node, orders) in orders {
            commands.push(self.goto(*node));
            commands.extend_from_slice(orders);
        }
        if growing && self.heard.highest > self.heard.nodes {
            commands.extend(self.padding()?);
        }
        self.carry_out(&commands)
    }

    /// The text of goals that the last exchange went to. The shell shows it at the second visit.
    pub fn sequents(&mut self, goals: &[Id]) -> Result<FxHashMap<Id, String>> {
        if !goals.is_empty() {
            self.wait(|heard| !heard.unshown)?;
            let visits: Vec<String> = goals.iter().map(|&goal| self.goto(goal)).collect();
            self.send(&[visits, vec![IDLE.to_owned()]].concat())?;
        }
        Ok(std::mem::take(&mut self.heard.sequents))
    }

    /// Has Why3 write the session into its folder.
    pub fn save(&mut self) -> Result<()> {
        self.carry_out(&["Save".to_owned()])
    }

    /// The goals of the file that is not the spare one, in order.
    pub fn goals(&self) -> Vec<Id> {
        let below = |node: &Id| self.heard.children.get(node).into_iter().flatten();
        let files = below(&0).filter(|&&file| Some(file) != self.heard.spare_file);
        files.flat_map(below).flat_map(below).copied().collect()
    }
}
