//! Standard output and standard error, shared by all threads.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use proofmend_run::interrupt;

/// For what went well.
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
/// For what is still open.
pub const OPEN: Style = AnsiColor::Yellow.on_default().bold();
/// For errors.
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// What a stream can show.
#[derive(Debug, Clone, Copy, Default)]
pub struct Look {
    /// Whether a terminal reads it.
    pub terminal: bool,
    /// Whether it takes colours.
    pub colour: bool,
}

impl Look {
    /// `text` in `style`, if the stream takes colours.
    pub fn paint(self, style: Style, text: &str) -> String {
        if self.colour { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }
}

/// Where results, notes and progress go. Each call writes its text in one piece.
pub struct Console {
    /// Empty once a write has failed.
    out: Mutex<Option<Box<dyn Write + Send>>>,
    err: Mutex<Box<dyn Write + Send>>,
    /// What standard output can show.
    pub out_look: Look,
    /// What standard error can show.
    pub err_look: Look,
    bars: MultiProgress,
    failed: AtomicBool,
}

impl Console {
    /// A console without colours or progress bars.
    pub fn new(out: impl Write + Send + 'static, err: impl Write + Send + 'static) -> Self {
        Self {
            out: Mutex::new(Some(Box::new(out))),
            err: Mutex::new(Box::new(err)),
            out_look: Look::default(),
            err_look: Look::default(),
            bars: MultiProgress::with_draw_target(ProgressDrawTarget::hidden()),
            failed: AtomicBool::new(false),
        }
    }

    /// The program's own streams. Progress bars show only if standard error is a terminal.
    pub fn standard() -> Self {
        let (out, err) = (io::stdout(), io::stderr());
        Self {
            out_look: Look { terminal: out.is_terminal(), colour: AutoStream::choice(&out) != ColorChoice::Never },
            err_look: Look { terminal: err.is_terminal(), colour: AutoStream::choice(&err) != ColorChoice::Never },
            bars: MultiProgress::new(),
            ..Self::new(out, err)
        }
    }

    /// Writes to standard output, as it is. If that fails the run winds down, quietly if the reader left.
    pub fn print(&self, text: &str) {
        let mut out = self.out.lock().unwrap();
        let Some(stream) = out.as_mut() else { return };
        if let Err(error) = self.bars.suspend(|| stream.write_all(text.as_bytes()).and_then(|()| stream.flush())) {
            *out = None;
            interrupt::request();
            if error.kind() != io::ErrorKind::BrokenPipe {
                self.failed.store(true, Ordering::Relaxed);
                self.error(format!("cannot write to standard output: {error}"));
            }
        }
    }

    /// Whether results were lost, as on a full disk.
    pub fn failed(&self) -> bool {
        self.failed.load(Ordering::Relaxed)
    }

    /// Writes to standard error, as it is. A failure there has nowhere to be reported.
    pub fn eprint(&self, text: &str) {
        let _ = self.bars.suspend(|| self.err.lock().unwrap().write_all(text.as_bytes()));
    }

    /// Says something that changes no verdict.
    pub fn note(&self, message: impl AsRef<str>) {
        self.labelled(Style::new().bold(), "note", message.as_ref());
    }

    /// Says what went wrong.
    pub fn error(&self, message: impl AsRef<str>) {
        self.labelled(BAD, "error", message.as_ref());
    }

    fn labelled(&self, style: Style, label: &str, message: &str) {
        self.eprint(&format!("{}: {}\n", self.err_look.paint(style, label), clean(message.trim_end())));
    }

    /// A bar that counts up to `total`, or else a spinner. Dropping it clears it.
    pub fn progress(&self, unit: &str, total: Option<usize>) -> ProgressBar {
        let template = match total {
            Some(_) => "{spinner} {elapsed} [{bar:24}] {pos}/{len} {prefix}  {wide_msg}",
            None => "{spinner} {elapsed} {prefix}  {wide_msg}",
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> ");
        let bar = ProgressBar::with_draw_target(total.map(|total| total as u64), ProgressDrawTarget::hidden());
        let bar =
            self.bars.add(bar.with_style(style).with_prefix(one_line(unit)).with_finish(ProgressFinish::AndClear));
        if !self.bars.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        bar
    }
}

/// `text` with a visible sign for each control character but tabs and line ends.
pub fn clean(text: &str) -> String {
    let visible = |c: char| match c {
        '\n' | '\t' => c,
        '\0'..='\x1f' => char::from_u32(0x2400 + c as u32).expect("the control pictures are characters"),
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.replace("\r\n", "\n").chars().map(visible).collect()
}

/// [`clean`] for text that must stay on its line.
pub fn one_line(text: &str) -> String {
    clean(text).lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

/// "1 file" or "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
