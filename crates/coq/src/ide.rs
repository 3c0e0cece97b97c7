//! The XML protocol of `coqidetop`: one process, one call at a time.

use std::fmt::Write;
use std::ops::Range;
use std::process::Command;

use memchr::memmem;
use proofmend_run::{Deadline, Halt, Process};
use quick_xml::escape::{partial_escape, resolve_predefined_entity};
use quick_xml::events::{BytesStart, Event};

/// A single answer larger than this is taken for a runaway.
const MAX_ANSWER_BYTES: usize = 32 << 20;

/// Coq's number for the state after a sentence.
pub type StateId = u64;

/// A request.
pub enum Call<'a> {
    /// Starts the document.
    Init,
    /// Parses a sentence and puts it on top of a state. `Status` then runs it.
    Add(&'a str, StateId),
    /// Runs what was added.
    Status,
    /// Drops everything after a state.
    EditAt(StateId),
    /// Runs sentences at a state, and throws their effect away.
    Query(&'a str, StateId),
}

/// The parts of a good answer that are used.
#[derive(Debug, Default)]
pub struct Value {
    /// The state that `Init` or `Add` made.
    pub state: StateId,
    /// From `Status`: the file's module, then the open modules and sections.
    pub path: Vec<String>,
    /// From `Status`: the proof in progress.
    pub proof: Option<String>,
}

/// Coq's refusal of a call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    /// The error message.
    pub message: String,
    /// The bytes of the sentence that it is about.
    pub span: Option<Range<usize>>,
}

/// What Coq sends.
pub enum Reply {
    /// Output of a command or of `idtac`. Warnings are left out.
    Message(String),
    /// The answer that ends a call.
    Answer(Result<Value, Refusal>),
}

/// A running `coqidetop`.
pub struct Ide {
    /// The process, for its clock and for signals.
    pub process: Process,
    buffer: Vec<u8>,
    /// Where the next element starts, and how far past that it is known not to end.
    start: usize,
    scanned: usize,
}

impl Ide {
    /// Starts the process.
    pub fn spawn(command: &mut Command, memory: u64) -> std::io::Result<Self> {
        Ok(Self { process: Process::spawn(command, memory)?, buffer: Vec::new(), start: 0, scanned: 0 })
    }

    /// Sends calls; their answers come in order.
    pub fn send(&mut self, calls: &[Call], deadline: &mut Deadline) -> Result<(), Halt> {
        let mut xml = String::new();
        // Coq's XML reader drops carriage returns, which would shift the places in its errors.
        let string = |text: &str| format!("<string>{}</string>", partial_escape(text).replace('\r', " "));
        for call in calls {
            let _ = match call {
                Call::Init => write!(xml, r#"<call val="Init"><option val="none"/></call>"#),
                Call::Status => write!(xml, r#"<call val="Status"><bool val="false"/></call>"#),
                Call::EditAt(state) => write!(xml, r#"<call val="Edit_at"><state_id val="{state}"/></call>"#),
                Call::Add(text, state) => write!(
                    xml,
                    concat!(
                        r#"<call val="Add"><pair><pair><pair><pair>{}<int>0</int></pair>"#,
                        r#"<pair><state_id val="{}"/><bool val="false"/></pair></pair><int>0</int></pair>"#,
                        "<pair><int>1</int><int>0</int></pair></pair></call>"
                    ),
                    string(text),
                    state
                ),
                Call::Query(text, state) => write!(
                    xml,
                    r#"<call val="Query"><pair><route_id val="1"/><pair>{}<state_id val="{state}"/></pair></pair></call>"#,
                    string(text)
                ),
            };
        }
        self.process.write(xml.as_bytes(), deadline)
    }

    /// The next reply. After a time limit it may be called again.
    pub fn receive(&mut self, deadline: &mut Deadline) -> Result<Reply, Halt> {
        loop {
            while let Some(element) = self.next_element() {
                if let Some(reply) = decode(&self.buffer[element]) {
                    return Ok(reply);
                }
            }
            self.buffer.drain(..self.start);
            self.start = 0;
            if self.buffer.len() > MAX_ANSWER_BYTES {
                return Err(Halt::Ended(format!("it printed more than {} MB at once", MAX_ANSWER_BYTES >> 20)));
            }
            self.process.read(&mut self.buffer, deadline)?;
        }
    }

    /// Text escapes `<`, so the first closing tag of the right name ends a top-level element.
    fn next_element(&mut self) -> Option<Range<usize>> {
        let rest = &self.buffer[self.start..];
        let open = memchr::memchr_iter(b'<', rest)
            .find(|&at| rest[at..].starts_with(b"<feedback ") || rest[at..].starts_with(b"<value "))?;
        let close: &[u8] = if rest[open + 1] == b'f' { b"</feedback>" } else { b"</value>" };
        let from = self.scanned.max(open);
        let Some(at) = memmem::find(&rest[from..], close) else {
            self.scanned = rest.len().saturating_sub(close.len());
            return None;
        };
        let element = self.start + open..self.start + from + at + close.len();
        (self.start, self.scanned) = (element.end, 0);
        Some(element)
    }
}

fn attribute<T: std::str::FromStr>(tag: &BytesStart, name: &str) -> Option<T> {
    std::str::from_utf8(&tag.try_get_attribute(name).ok()??.value).ok()?.parse().ok()
}

pub fn decode(element: &[u8]) -> Option<Reply> {
    if element.starts_with(b"<feedback") {
        let level = &element[memmem::find(element, b"<message_level val=\"")? + 20..];
        let output = level.starts_with(b"info") || level.starts_with(b"notice");
        return output.then(|| Reply::Message(read(&element[element.len() - level.len()..]).0));
    }
    let Ok(Event::Start(root)) = quick_xml::Reader::from_reader(element).read_event() else { return None };
    let (message, value) = read(element);
    Some(Reply::Answer(if attribute::<String>(&root, "val")? == "good" {
        Ok(value)
    } else {
        let span = attribute(&root, "loc_s").zip(attribute(&root, "loc_e")).map(|(start, end)| start..end);
        Err(Refusal { message, span })
    }))
}

/// The pretty-printed text in a piece of XML, and the plain values beside it.
fn read(xml: &[u8]) -> (String, Value) {
    let mut reader = quick_xml::Reader::from_reader(xml);
    reader.config_mut().check_end_names = false;
    reader.config_mut().allow_unmatched_ends = true;
    let (mut text, mut value) = (Vec::new(), Value::default());
    let (mut lists, mut optional) = (0, false);
    loop {
        match reader.read_event() {
            Ok(Event::Text(chunk)) => text.extend_from_slice(&chunk),
            Ok(Event::GeneralRef(name)) => {
                let known = std::str::from_utf8(&name).ok().and_then(resolve_predefined_entity);
                text.extend_from_slice(known.unwrap_or(" ").as_bytes());
            }
            Ok(Event::Empty(tag)) if tag.name().as_ref() == b"state_id" && value.state == 0 => {
                value.state = attribute(&tag, "val").unwrap_or_default();
            }
            Ok(Event::Start(tag)) => match tag.name().as_ref() {
                b"pp" | b"string" => text.clear(),
                b"list" => lists += 1,
                b"option" => optional = true,
                _ => {}
            },
            Ok(Event::End(tag)) => match tag.name().as_ref() {
                b"string" if optional => value.proof = Some(String::from_utf8_lossy(&text).into_owned()),
                b"string" if lists == 1 => value.path.push(String::from_utf8_lossy(&text).into_owned()),
                b"option" => (optional, lists) = (false, 2),
                _ => {}
            },
            Ok(Event::Eof) | Err(_) => return (String::from_utf8_lossy(&text).into_owned(), value),
            Ok(_) => {}
        }
    }
}
