//! The commands, text in and text out, over a toy language.

mod bench;
mod diff;
mod prove;
mod tools;
mod toy;

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::{fs, iter};

use clap::Parser;
use serde_json::Value;
use tempfile::TempDir;

use self::toy::Toy;
use crate::Exit;
use crate::cli::Cli;
use crate::console::Console;

#[derive(Clone, Default)]
struct Buffer(Arc<Mutex<Vec<u8>>>);

impl Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What a command returned and printed.
#[derive(Debug)]
struct Ran<T = Exit> {
    exit: T,
    out: String,
    err: String,
}

impl Ran {
    fn json(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn assert_fails_with(&self, message: &str) {
        assert!(self.exit == Exit::Error && self.err.contains(message), "{self:#?}");
    }
}

fn capture<T>(command: impl FnOnce(&Console) -> T) -> Ran<T> {
    let (out, err) = (Buffer::default(), Buffer::default());
    let exit = command(&Console::new(out.clone(), err.clone()));
    let [out, err] = [out, err].map(|buffer| String::from_utf8(buffer.0.lock().unwrap().clone()).unwrap());
    Ran { exit, out, err }
}

/// A folder of files.
struct Project(TempDir);

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir_in(std::env::temp_dir().canonicalize().unwrap()).unwrap());
        for (name, text) in files {
            fs::create_dir_all(project.path(name).parent().unwrap()).unwrap();
            fs::write(project.path(name), text).unwrap();
        }
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs a command line in which `@` stands for the folder. The output has that folder taken out.
    fn run(&self, line: &str) -> Ran {
        let folder = format!("{}/", self.0.path().display());
        let words = line.split(' ').chain(["--no-cache", "--jobs=1"]).map(|word| word.replace('@', &folder));
        let cli = Cli::try_parse_from(iter::once("proofmend".to_owned()).chain(words)).unwrap();
        let ran = capture(|console| crate::run(cli.command, &[&Toy], console));
        Ran { out: ran.out.replace(&folder, ""), err: ran.err.replace(&folder, ""), ..ran }
    }
}
