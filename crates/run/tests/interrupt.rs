//! Ctrl-C. The request is global and final, so this test has a program to itself.

use std::process::Command;
use std::time::Duration;

use proofmend_run::{Halt, Process, interrupt};

#[test]
fn ctrl_c_ends_a_wait_and_leaves_the_child_usable() {
    interrupt::install().unwrap();
    let mut process = Process::spawn(Command::new("/bin/sh").args(["-c", "kill -s INT $PPID; cat"]), 1 << 30).unwrap();
    let (mut output, mut deadline) = (Vec::new(), process.deadline(Duration::from_secs(60)));
    assert_eq!(process.read(&mut output, &mut deadline), Err(Halt::Interrupted));
    assert!(interrupt::requested());

    let mut deadline = deadline.interruptible(false);
    process.write(b"!", &mut deadline).unwrap();
    process.read(&mut output, &mut deadline).unwrap();
    assert_eq!(output, b"!");
}
