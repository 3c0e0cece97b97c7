//! One child process under supervision.
//!
//! Each child shares a process group with a guard: a shell that blocks on a pipe from this
//! program and kills the group when the pipe closes. The kernel closes it however the program
//! ends, SIGKILL included, so neither the child nor its own children are left behind.

use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use crate::clock::TreeClock;
use crate::interrupt;

/// A child has gone wrong if so many bytes of its output wait to be understood.
pub const MOST_OUTPUT: usize = 256 << 20;
/// How much of a child's standard error is kept to explain its death.
const STDERR_TAIL: usize = 2048;
/// The longest gap between two readings of the CPU clock, which descendants may run in parallel.
const CLOCK_INTERVAL: Duration = Duration::from_millis(50);

/// Why a child could not be waited for any longer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Halt {
    /// It used up its CPU time. It is still running.
    #[error("ran out of CPU time")]
    Cpu,
    /// It used up its wall time. It is still running.
    #[error("ran out of wall time")]
    Wall,
    /// The user interrupted the run. The child is still running.
    #[error("was interrupted")]
    Interrupted,
    /// It ended; the text gives its exit status and last words.
    #[error("ended ({0})")]
    Ended(String),
}

/// Signals that a prover may be sent.
#[derive(Debug, Clone, Copy)]
pub enum Signal {
    /// SIGALRM. Children start with it ignored, so it only trips a timer that they set.
    Alarm,
    /// SIGINT.
    Interrupt,
}

/// Limits on one wait, made by [`Process::deadline`].
#[derive(Debug, Clone)]
pub struct Deadline {
    cpu: Duration,
    wall: Instant,
    next_reading: Instant,
    interruptible: bool,
}

impl Deadline {
    /// Chooses whether Ctrl-C ends the wait. It does by default.
    pub fn interruptible(self, interruptible: bool) -> Self {
        Self { interruptible, ..self }
    }
}

/// A running child with piped input and output. Dropping it kills all that it started.
pub struct Process {
    child: Child,
    guard: Child,
    stdin: Option<ChildStdin>,
    stdout: ChildStdout,
    stderr: Option<ChildStderr>,
    last_words: Vec<u8>,
    chunk: Box<[u8]>,
    clock: TreeClock,
    next_census: Instant,
    suspended: bool,
    ended: Option<String>,
}

impl Process {
    /// Starts `command` in a new process group, with at most `memory` bytes of data.
    pub fn spawn(command: &mut Command, memory: u64) -> io::Result<Self> {
        let mut guard = Command::new("/bin/sh")
            // The kernel hangs up on a group with a suspended member when this program ends.
            .args(["-c", "trap '' HUP; read _; kill -s KILL 0"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.process_group(guard.id() as i32);
        // SAFETY: the closure makes only async-signal-safe system calls.
        unsafe {
            command.pre_exec(move || {
                libc::setrlimit(libc::RLIMIT_DATA, &libc::rlimit { rlim_cur: memory, rlim_max: memory });
                libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
                libc::signal(libc::SIGALRM, libc::SIG_IGN);
                // A shell's background job inherits it as ignored.
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                Ok(())
            });
        }
        // Waiting for the guard closes its pipe first, which ends it.
        let mut child = command.spawn().inspect_err(|_| drop(guard.wait()))?;
        let stdin = child.stdin.take().expect("standard input is piped");
        // SAFETY: the descriptor is open, and owned by `stdin`.
        unsafe { libc::fcntl(stdin.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) };
        Ok(Self {
            stdin: Some(stdin),
            stdout: child.stdout.take().expect("standard output is piped"),
            stderr: child.stderr.take(),
            last_words: Vec::new(),
            chunk: vec![0; 1 << 16].into(),
            clock: TreeClock::new(child.id() as i32),
            next_census: Instant::now(),
            suspended: false,
            ended: None,
            child,
            guard,
        })
    }

    /// Runs a short command to its end and returns its standard output.
    pub fn output(command: &mut Command, cpu: Duration) -> anyhow::Result<String> {
        let name = command.get_program().to_string_lossy().into_owned();
        match Self::spawn(command, 1 << 32)?.finish(cpu) {
            (output, None) => Ok(output),
            (_, Some(halt)) => anyhow::bail!("{name} {halt}"),
        }
    }

    /// Runs a command to its end, whatever its exit status. Returns its standard output, and what cut it short.
    pub fn finish(&mut self, cpu: Duration) -> (String, Option<Halt>) {
        self.stdin = None;
        let (mut deadline, mut output) = (self.deadline(cpu), Vec::new());
        let halt = loop {
            if let Err(halt) = self.read(&mut output, &mut deadline) {
                break halt;
            }
        };
        (String::from_utf8_lossy(&output).into_owned(), Some(halt).filter(|_| !self.succeeded()))
    }

    /// Whether the child has ended with status 0.
    pub fn succeeded(&mut self) -> bool {
        self.child.try_wait().is_ok_and(|status| status.is_some_and(|status| status.success()))
    }

    /// Stops the child and its descendants where they are, or lets them go on.
    pub fn suspend(&mut self, suspended: bool) {
        if std::mem::replace(&mut self.suspended, suspended) != suspended && self.ended.is_none() {
            let tree = [self.child.id() as i32].into_iter().chain(self.clock.descendants());
            tree.for_each(|pid| kill(pid, if suspended { libc::SIGSTOP } else { libc::SIGCONT }));
        }
    }

    /// The bytes of memory that the child holds.
    pub fn memory(&self) -> u64 {
        if self.ended.is_none() { self.clock.resident() } else { 0 }
    }

    /// CPU time used so far by the child and its descendants.
    pub fn cpu(&mut self) -> Duration {
        self.clock.exact()
    }

    /// Like [`Process::cpu`] with the descendants as last read, which costs one system call.
    pub fn quick_cpu(&mut self) -> Duration {
        self.clock.quick()
    }

    /// Allows `cpu` more CPU time from now. Wall time is generous, for loaded machines: it only
    /// catches a child that blocks.
    pub fn deadline(&mut self, cpu: Duration) -> Deadline {
        let now = Instant::now();
        Deadline {
            cpu: self.clock.quick() + cpu,
            wall: now + cpu * 10 + Duration::from_secs(2),
            next_reading: now + cpu.min(CLOCK_INTERVAL),
            interruptible: true,
        }
    }

    /// Sends a signal to the child alone.
    pub fn signal(&self, signal: Signal) {
        if self.ended.is_none() {
            let number = match signal {
                Signal::Alarm => libc::SIGALRM,
                Signal::Interrupt => libc::SIGINT,
            };
            kill(self.child.id() as i32, number);
        }
    }

    /// Writes all of `bytes` to the child's standard input.
    pub fn write(&mut self, mut bytes: &[u8], deadline: &mut Deadline) -> Result<(), Halt> {
        while !bytes.is_empty() {
            let Some(stdin) = &mut self.stdin else { return Err(self.end()) };
            match stdin.write(bytes) {
                Ok(written) => bytes = &bytes[written..],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    let fd = stdin.as_raw_fd();
                    self.wait_for(Some(fd), false, deadline)?;
                }
                Err(_) => return Err(self.end()),
            }
        }
        Ok(())
    }

    /// Waits for output and appends it to `buffer`.
    pub fn read(&mut self, buffer: &mut Vec<u8>, deadline: &mut Deadline) -> Result<(), Halt> {
        self.wait_for(None, true, deadline)?;
        self.take_output(buffer)
    }

    /// Writes some of `bytes`, or else appends output to `buffer`, so that neither side waits for the other for good.
    /// Returns how many bytes it wrote. A child that no longer reads is still heard to its end.
    pub fn converse(&mut self, bytes: &[u8], buffer: &mut Vec<u8>, deadline: &mut Deadline) -> Result<usize, Halt> {
        let input = self.stdin.as_ref().filter(|_| !bytes.is_empty()).map(AsRawFd::as_raw_fd);
        if self.wait_for(input, true, deadline)? {
            return self.take_output(buffer).map(|()| 0);
        }
        Ok(match self.stdin.as_mut().map(|stdin| stdin.write(bytes)) {
            Some(Ok(written)) => written,
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => 0,
            _ => bytes.len(),
        })
    }

    /// Ends the child's standard input.
    pub fn close_input(&mut self) {
        self.stdin = None;
    }

    /// The end of what the child has written to its standard error since the last call.
    pub fn take_complaints(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.last_words)
    }

    fn take_output(&mut self, buffer: &mut Vec<u8>) -> Result<(), Halt> {
        if buffer.len() > MOST_OUTPUT - self.chunk.len() {
            *buffer = Vec::new();
            return Err(self.flooded());
        }
        match self.stdout.read(&mut self.chunk) {
            Ok(0) | Err(_) => Err(self.end()),
            Ok(count) => {
                buffer.extend_from_slice(&self.chunk[..count]);
                Ok(())
            }
        }
    }

    /// Waits until `input` can be written or, if it is wanted, there is output. Says whether there is.
    fn wait_for(&mut self, input: Option<RawFd>, output: bool, deadline: &mut Deadline) -> Result<bool, Halt> {
        loop {
            if deadline.interruptible && interrupt::requested() {
                return Err(Halt::Interrupted);
            }
            let now = Instant::now();
            if now >= deadline.next_reading {
                // To read the descendants takes many system calls, which short deadlines must not multiply.
                if now >= self.next_census {
                    self.clock.exact();
                    self.next_census = now + CLOCK_INTERVAL;
                }
                let left = deadline.cpu.saturating_sub(self.clock.quick());
                if left.is_zero() {
                    return Err(Halt::Cpu);
                } else if now >= deadline.wall {
                    return Err(Halt::Wall);
                }
                deadline.next_reading = now + left.min(CLOCK_INTERVAL);
            }
            let stderr = self.stderr.as_ref().map(AsRawFd::as_raw_fd);
            let waker = interrupt::waker().filter(|_| deadline.interruptible);
            let timeout = deadline.next_reading.saturating_duration_since(now);
            let stdout = output.then(|| self.stdout.as_raw_fd());
            let [writable, readable, complaint, _] = poll(
                [(input, libc::POLLOUT), (stdout, libc::POLLIN), (stderr, libc::POLLIN), (waker, libc::POLLIN)],
                timeout,
            );
            if complaint {
                self.read_stderr();
            }
            if writable || readable {
                return Ok(readable);
            }
        }
    }

    fn read_stderr(&mut self) {
        match self.stderr.as_mut().map(|stderr| stderr.read(&mut self.chunk)) {
            Some(Ok(count)) if count > 0 => {
                self.last_words.extend_from_slice(&self.chunk[..count]);
                self.last_words.drain(..self.last_words.len().saturating_sub(STDERR_TAIL));
            }
            _ => self.stderr = None,
        }
    }

    /// Kills a child that has passed [`MOST_OUTPUT`].
    pub fn flooded(&mut self) -> Halt {
        if self.ended.is_none() {
            self.clock.exact();
            self.kill_all();
        }
        Halt::Ended(self.ended.insert("its output has no end".into()).clone())
    }

    /// Kills whatever is left of the tree and says how the child ended.
    fn end(&mut self) -> Halt {
        if self.ended.is_none() {
            // A child that closed its pipes is usually just exiting: let it, to learn its status.
            let patience = Instant::now() + Duration::from_millis(200);
            while self.stderr.is_some() && Instant::now() < patience {
                if let [true] = poll([(self.stderr.as_ref().map(AsRawFd::as_raw_fd), libc::POLLIN)], CLOCK_INTERVAL) {
                    self.read_stderr();
                }
            }
            self.clock.exact();
            while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < patience {
                std::thread::sleep(Duration::from_micros(200));
            }
            self.kill_all();
        }
        Halt::Ended(self.ended.clone().unwrap_or_default())
    }

    fn kill_all(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            self.clock.descendants().into_iter().for_each(|pid| kill(pid, libc::SIGKILL));
        }
        kill(-(self.guard.id() as i32), libc::SIGKILL);
        let _ = self.child.kill();
        let status = self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        let _ = self.guard.wait();
        self.stdin = None;
        self.clock.freeze();
        self.ended = Some(match String::from_utf8_lossy(&self.last_words).trim() {
            "" => status,
            words => format!("{status}: {words}"),
        });
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.ended.is_none() {
            self.kill_all();
        }
    }
}

/// Makes a file a command's standard input. The file must stay open until the command has started.
pub fn read_from<'c>(command: &'c mut Command, file: &std::fs::File) -> &'c mut Command {
    redirect(command, file.as_raw_fd(), 0)
}

/// The bytes of memory that the machine has.
pub fn physical_memory() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as u64 * libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// Makes a command write its standard error to its standard output, so that their order is kept.
pub fn merge_output(command: &mut Command) -> &mut Command {
    redirect(command, 1, 2)
}

fn redirect(command: &mut Command, open: RawFd, stream: RawFd) -> &mut Command {
    // SAFETY: `dup2` is async-signal-safe, and the closure runs once the streams are in place.
    unsafe {
        command.pre_exec(move || if libc::dup2(open, stream) < 0 { Err(io::Error::last_os_error()) } else { Ok(()) })
    }
}

fn kill(pid: libc::pid_t, signal: libc::c_int) {
    // SAFETY: `kill` touches no memory.
    unsafe { libc::kill(pid, signal) };
}

/// Which of the descriptors are ready within `timeout`.
fn poll<const N: usize>(watched: [(Option<RawFd>, libc::c_short); N], timeout: Duration) -> [bool; N] {
    let mut fds = watched.map(|(fd, events)| libc::pollfd { fd: fd.unwrap_or(-1), events, revents: 0 });
    // SAFETY: `fds` holds `N` initialised entries.
    unsafe { libc::poll(fds.as_mut_ptr(), N as libc::nfds_t, timeout.as_micros().div_ceil(1000) as i32) };
    fds.map(|fd| fd.revents != 0)
}
