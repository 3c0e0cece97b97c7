//! A solver that is fed commands and read line by line.

use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use memchr::memchr;
use proofmend_run::{Deadline, Halt, MOST_OUTPUT, Process};

/// A line that no client prints.
static MARK: LazyLock<String> = LazyLock::new(|| format!("~{:x}", fastrand::u64(..)));

/// Appends a command whose output shows that all before it are done. It takes no line of its own, so that errors
/// name the client's lines, and Z3 reads one character past it.
pub fn mark(out: &mut Vec<u8>) {
    out.extend([b"(echo \"", MARK.as_bytes(), b"\") "].into_iter().flatten());
}

/// Where Z3 keeps to the standard, it echoes with quotes.
fn is_mark(line: &[u8]) -> bool {
    line.strip_prefix(b"\"").unwrap_or(line).starts_with(MARK.as_bytes())
}

/// A solver that is talked to over its standard streams.
pub struct Pipe {
    pub(crate) process: Process,
    outbox: Vec<u8>,
    sent: usize,
    closing: bool,
    inbox: Vec<u8>,
    /// How much of the inbox was taken, and how much is known to have no line end after that.
    taken: usize,
    searched: usize,
    /// The line ends that it was sent.
    pub lines: usize,
    /// The lines since the last mark.
    reply: String,
    /// How many replies are to be dropped.
    unwanted: usize,
    /// Whether it is fit for tactics only: see [`Pipe::begin_lean`].
    pub lean: bool,
}

impl Pipe {
    /// Starts it, with at most `memory` bytes.
    pub fn start(command: &mut Command, memory: u64) -> Result<Self, Halt> {
        let process =
            Process::spawn(command, memory).map_err(|error| Halt::Ended(format!("it cannot start: {error}")))?;
        let (outbox, inbox, reply) = Default::default();
        Ok(Self {
            process,
            outbox,
            sent: 0,
            closing: false,
            inbox,
            taken: 0,
            searched: 0,
            lines: 0,
            reply,
            unwanted: 0,
            lean: false,
        })
    }

    /// The CPU seconds that it has used.
    pub fn cpu(&mut self) -> f32 {
        self.process.quick_cpu().as_secs_f32()
    }

    /// Allows so many more CPU seconds.
    pub fn deadline(&mut self, seconds: f32) -> Deadline {
        self.process.deadline(Duration::from_secs_f32(seconds.clamp(0.0, 1e7)))
    }

    /// Queues text, which is written while output is waited for.
    pub fn post(&mut self, text: Vec<u8>) {
        self.lines += memchr::memchr_iter(b'\n', &text).count();
        if self.outbox.is_empty() { self.outbox = text } else { self.outbox.extend(text) }
    }

    /// Queues line ends until it has had so many, so that its errors name the client's lines.
    pub fn pad(&mut self, lines: usize) {
        self.post(vec![b'\n'; lines.saturating_sub(self.lines)]);
    }

    /// Queues commands whose [`Pipe::reply`] is wanted.
    pub fn request(&mut self, mut text: Vec<u8>) {
        mark(&mut text);
        self.post(text);
    }

    /// Queues commands whose output is dropped. No reply that is wanted may be outstanding.
    pub fn whisper(&mut self, text: impl Into<Vec<u8>>) {
        self.request(text.into());
        self.unwanted += 1;
    }

    /// Z3 rewrites each assertion as it reads it, for an incremental solver that a first check never uses. That can
    /// take longer than the check. This puts a solver that does not in its place, until the next `reset`. Such a
    /// Z3 must get no check but `check-sat-using`.
    pub fn begin_lean(&mut self) {
        self.whisper("(set-option :sat.smt true)");
        self.lean = true;
    }

    /// Must follow the assertions of a lean Z3, or its tactics would use that solver too.
    pub fn end_loading(&mut self) {
        if self.lean {
            self.whisper("(set-option :sat.smt false)");
        }
    }

    /// Ends its input after what is queued.
    pub fn close(&mut self) {
        self.closing = true;
    }

    /// Whether a line can be had without waiting.
    pub fn has_line(&self) -> bool {
        memchr(b'\n', &self.inbox[self.searched..]).is_some()
    }

    /// Whether its last output came in a small piece.
    pub fn trickles(&self) -> bool {
        (1..4096).contains(&self.inbox.len())
    }

    /// The next line with its end, which stays the next.
    pub fn peek(&mut self, deadline: &mut Deadline) -> Result<&[u8], Halt> {
        loop {
            if let Some(at) = memchr(b'\n', &self.inbox[self.searched..]) {
                let line = self.taken..self.searched + at + 1;
                if self.unwanted == 0 {
                    return Ok(&self.inbox[line]);
                }
                (self.taken, self.searched) = (line.end, line.end);
                self.unwanted -= usize::from(is_mark(&self.inbox[line]));
                continue;
            }
            self.inbox.drain(..std::mem::take(&mut self.taken));
            self.searched = self.inbox.len();
            if self.reply.len() > MOST_OUTPUT {
                self.reply = String::new();
                return Err(self.process.flooded());
            } else if self.sent == self.outbox.len() {
                (self.outbox, self.sent) = Default::default();
                if self.closing {
                    self.process.close_input();
                }
            }
            self.sent += self.process.converse(&self.outbox[self.sent..], &mut self.inbox, deadline)?;
        }
    }

    /// Takes the next line. A mark gives none.
    pub fn line(&mut self, deadline: &mut Deadline) -> Result<Option<&[u8]>, Halt> {
        let length = self.peek(deadline)?.len();
        self.taken += length;
        self.searched = self.taken;
        let line = &self.inbox[self.taken - length..self.taken];
        Ok(Some(line).filter(|line| !is_mark(line)))
    }

    /// The output up to the next mark, less each `success`. After a halt it can be waited for again.
    pub fn reply(&mut self, deadline: &mut Deadline) -> Result<String, Halt> {
        while let Some(line) = self.line(deadline)? {
            if line != b"success\n" {
                let line = String::from_utf8_lossy(line).into_owned();
                self.reply += &line;
            }
        }
        Ok(std::mem::take(&mut self.reply))
    }

    /// What came of a reply that got no end.
    pub fn last_words(&mut self) -> String {
        std::mem::take(&mut self.reply)
    }

    /// The reply to some commands, within so many CPU seconds.
    pub fn ask(&mut self, text: impl Into<Vec<u8>>, seconds: f32) -> Result<String, Halt> {
        self.request(text.into());
        let mut deadline = self.deadline(seconds);
        self.reply(&mut deadline)
    }
}
