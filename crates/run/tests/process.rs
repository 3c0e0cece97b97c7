//! The supervisor, on real child processes.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use proofmend_run::{Halt, Process, Signal};

const AMPLE: Duration = Duration::from_secs(60);
const BRIEF: Duration = Duration::from_millis(50);
const SPIN: &str = "while :; do :; done";
/// Prints the numbers of a shell and of its child, and stays.
const FAMILY: &str = "sleep 600 & echo $$ $!; wait";

fn sh(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]);
    command
}

fn spawn(script: &str) -> Process {
    Process::spawn(&mut sh(script), 1 << 30).unwrap()
}

fn read_line(process: &mut Process) -> String {
    let (mut output, mut deadline) = (Vec::new(), process.deadline(AMPLE));
    while !output.ends_with(b"\n") {
        process.read(&mut output, &mut deadline).unwrap();
    }
    String::from_utf8(output).unwrap()
}

fn halt(process: &mut Process, cpu: Duration) -> Halt {
    let mut deadline = process.deadline(cpu);
    std::iter::repeat_with(|| process.read(&mut Vec::new(), &mut deadline)).find_map(Result::err).unwrap()
}

/// A loaded machine may pass the wall limit first, so this waits on until the CPU limit is met.
fn exhaust(process: &mut Process, cpu: Duration) {
    assert!((0..30).any(|_| halt(process, cpu) == Halt::Cpu), "the CPU limit never trips");
    assert!(process.cpu() >= cpu);
}

/// A zombie counts as dead: in a container nothing may reap it.
fn alive(pid: &str) -> bool {
    #[cfg(target_os = "linux")]
    let state = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    #[cfg(not(target_os = "linux"))]
    let state =
        String::from_utf8(Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout).unwrap();
    state.rsplit(')').next().unwrap().trim().starts_with(|state| !matches!(state, 'Z' | 'X'))
}

/// Checks that both processes live before `kill`, and that both die after it.
fn assert_killed_by(pids: &str, kill: impl FnOnce()) {
    assert_eq!(pids.split_whitespace().filter(|pid| alive(pid)).count(), 2, "{pids}");
    kill();
    let gone = |_| {
        thread::sleep(Duration::from_millis(10));
        !pids.split_whitespace().any(alive)
    };
    assert!((0..6000).any(gone), "one of {pids} is left behind");
}

#[test]
fn a_child_answers_what_it_is_sent() {
    let mut process = spawn("cat");
    let mut deadline = process.deadline(AMPLE);
    process.write(b"hello\n", &mut deadline).unwrap();
    assert_eq!(read_line(&mut process), "hello\n");
}

#[test]
fn a_busy_child_meets_the_cpu_limit_and_can_be_called_back() {
    let mut process = spawn(&format!("trap 'echo stopped' INT; echo ready; {SPIN}"));
    read_line(&mut process);
    exhaust(&mut process, BRIEF);
    process.signal(Signal::Interrupt);
    assert_eq!(read_line(&mut process), "stopped\n");
}

#[test]
fn a_blocked_child_meets_the_wall_limit_in_reads_and_writes() {
    let mut process = spawn("echo ready; exec sleep 600");
    read_line(&mut process);
    assert_eq!(halt(&mut process, BRIEF), Halt::Wall);
    let mut deadline = process.deadline(BRIEF);
    assert_eq!(process.write(&vec![0; 4 << 20], &mut deadline), Err(Halt::Wall));
}

#[test]
#[cfg(target_os = "linux")]
fn the_memory_limit_refuses_a_large_buffer() {
    let ending = |memory| {
        let mut command = sh("exec dd if=/dev/zero of=/dev/null bs=64M count=1 status=none");
        halt(&mut Process::spawn(&mut command, memory).unwrap(), AMPLE).to_string()
    };
    assert_eq!(ending(1 << 30), "ended (exit status: 0)");
    assert_ne!(ending(32 << 20), "ended (exit status: 0)");
}

#[test]
fn living_grandchildren_count_toward_the_cpu_limit() {
    exhaust(&mut spawn(&format!("( ({SPIN}) & wait ) & wait")), BRIEF * 4);
}

#[test]
fn finished_grandchildren_stay_in_the_cpu_total() {
    let mut process = spawn(&format!("( (ulimit -t 1; {SPIN}); true ); echo done; read _"));
    read_line(&mut process);
    assert!(process.cpu() >= Duration::from_millis(500), "{:?}", process.cpu());
}

#[test]
fn a_crash_gives_its_status_and_last_words() {
    let ending = |script| halt(&mut spawn(script), AMPLE).to_string();
    assert_eq!(ending("echo out of luck >&2; exit 3"), "ended (exit status: 3: out of luck)");
    let signalled = ending("echo dying >&2; kill -s SEGV $$");
    assert!(signalled.contains("SIGSEGV") && signalled.ends_with("dying)"), "{signalled}");
    let long = ending("yes | head -n 100000 >&2; echo last >&2; exit 1");
    assert!(long.len() < 4096 && long.ends_with("last)"), "{long}");
}

#[test]
fn short_commands_give_their_output_or_an_error() {
    assert_eq!(Process::output(&mut sh("cat; echo hi"), AMPLE).unwrap(), "hi\n");
    assert!(Process::output(&mut sh("echo hi; exit 1"), AMPLE).is_err());
    assert!(Process::output(&mut Command::new("/no/such/prover"), AMPLE).is_err());
}

#[test]
fn dropping_a_process_leaves_no_orphan() {
    let mut process = spawn(FAMILY);
    assert_killed_by(&read_line(&mut process), || drop(process));
}

/// The test starts a copy of itself as the supervisor, and kills that.
#[test]
fn killing_the_supervisor_leaves_no_orphan() {
    const ROLE: &str = "PROOFMEND_TEST_SUPERVISOR";
    if env::var_os(ROLE).is_some() {
        let mut process = spawn(FAMILY);
        eprint!("{}", read_line(&mut process));
        std::io::stdin().read_line(&mut String::new()).unwrap();
        return;
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "killing_the_supervisor_leaves_no_orphan", "--nocapture"]).env(ROLE, "1");
    let mut supervisor = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let pids = BufReader::new(supervisor.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert_killed_by(&pids, || supervisor.kill().unwrap());
    supervisor.wait().unwrap();
}

#[test]
fn a_suspended_child_does_nothing_until_it_is_resumed() {
    let mut process = spawn("echo ready; read word; echo $word");
    assert_eq!(read_line(&mut process), "ready\n");
    process.suspend(true);
    let mut deadline = process.deadline(BRIEF);
    process.write(b"again\n", &mut deadline).unwrap();
    assert_eq!(process.read(&mut Vec::new(), &mut deadline), Err(Halt::Wall));
    assert!(process.memory() > 0);
    process.suspend(false);
    assert_eq!(read_line(&mut process), "again\n");
}
