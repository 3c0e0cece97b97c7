//! `proofmend smt`: stands in for `z3`.

mod flags;
mod session;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result};

use self::flags::Flags;
use self::session::Session;
use crate::script::{Kind, Splitter};

/// The most that is read at once.
const CHUNK: usize = 1 << 18;
/// The longest command.
const MOST_BYTES: usize = 1 << 30;

/// Runs as Z3 would with these arguments. Returns whether there was no error.
pub fn stand_in(arguments: &[OsString]) -> Result<bool> {
    let Some(flags) = Flags::read(arguments)? else {
        let z3 = crate::z3()?;
        return Err(Command::new(&z3).args(flags::for_z3(arguments)).exec())
            .with_context(|| format!("cannot run {}", z3.display()));
    };
    let mut input: Box<dyn Read> = match &flags.file {
        Some(path) => Box::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?),
        None => Box::new(io::stdin()),
    };
    let mut record = flags.record.as_deref().map(open_record).transpose()?;
    if let Some(limit) = flags.wall {
        // As in Z3, this limit holds whatever the program is waiting for. The solvers end with it.
        std::thread::spawn(move || {
            std::thread::sleep(limit);
            let mut out = io::stdout().lock();
            let _ = out.write_all(b"timeout\n").and_then(|()| out.flush());
            std::process::exit(0);
        });
    }
    let mut engine = crate::engine(&flags.method, flags.model.as_deref(), None, flags.memory)?;
    engine.solvers.flags.clone_from(&flags.for_z3);
    // Z3 starts up while the model loads.
    let front = engine.solvers.start_z3().map_err(session::gone)?;
    let engine = engine.with_model(flags.model.as_deref())?;
    let mut session = Session::new(&engine, &flags, front);
    let (mut buffer, mut chunk, mut splitter, mut is_first) = (Vec::new(), vec![0; CHUNK], Splitter::default(), true);
    loop {
        let count = input.read(&mut chunk).context("cannot read the input")?;
        let mut fresh = &chunk[..count];
        if std::mem::take(&mut is_first) {
            fresh = fresh.strip_prefix("\u{feff}".as_bytes()).unwrap_or(fresh);
        }
        record.iter_mut().try_for_each(|file| file.write_all(fresh)).context("cannot record the queries")?;
        buffer.extend(fresh);
        anyhow::ensure!(buffer.len() <= MOST_BYTES, "a command is over the limit of {} MB", MOST_BYTES >> 20);
        let mut rest = &buffer[..];
        let commands = splitter.split(&mut rest);
        let exit = commands.iter().position(|command| command.kind == Kind::Exit);
        session.run(&commands[..exit.unwrap_or(commands.len())])?;
        if exit.is_some() || count == 0 {
            return session.finish(exit.map_or(rest, |exit| commands[exit].text));
        }
        buffer.drain(..buffer.len() - rest.len());
    }
}

/// A new file for this run's input.
fn open_record(folder: &std::path::Path) -> Result<File> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    let file = fs::create_dir_all(folder)
        .and_then(|()| File::create_new(folder.join(format!("{now}-{}.smt2", std::process::id()))));
    file.with_context(|| format!("cannot record the queries in {}", folder.display()))
}
