//! The XML of a session, with everything kept that is not understood.

use anyhow::{Context, Result, bail, ensure};
use quick_xml::events::{BytesStart, Event};

/// Sessions are refused past this nesting.
const MAX_DEPTH: usize = 1000;
const PROLOGUE: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE why3session PUBLIC "-//Why3//proof session v5//EN"
"http://why3.lri.fr/why3session.dtd">
"#;

/// An element. Sessions have no text.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Element {
    pub tag: String,
    attributes: Vec<(String, String)>,
    pub children: Vec<Element>,
}

impl Element {
    pub fn new(tag: &str, attributes: &[(&str, &str)]) -> Self {
        let attributes = attributes.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect();
        Self { tag: tag.to_owned(), attributes, children: Vec::new() }
    }

    /// A session of these files.
    pub fn session(files: Vec<Self>) -> Self {
        Self { children: files, ..Self::new("why3session", &[("shape_version", "6")]) }
    }

    /// The entry of a file that lies beside the session's folder.
    pub fn file(name: &str) -> Self {
        let format = if name.ends_with(".coma") { "coma" } else { "whyml" };
        let children = ["..", name].map(|part| Self::new("path", &[("name", part)])).into();
        Self { children, ..Self::new("file", &[("format", format)]) }
    }

    /// The parts of a file's path, from the session's folder. Old sessions have it as an attribute.
    pub fn file_path(&self) -> Vec<&str> {
        let parts = self.all("path").map(|part| part.get("name"));
        parts.chain(self.get("name").split('/').filter(|part| !part.is_empty())).collect()
    }

    pub fn file_name(&self) -> &str {
        self.file_path().pop().unwrap_or_default()
    }

    pub fn parse(text: &str) -> Result<Self> {
        let open = |start: &BytesStart| {
            let mut element = Self::new(std::str::from_utf8(start.name().0)?, &[]);
            for attribute in start.attributes() {
                let attribute = attribute?;
                element.set(std::str::from_utf8(attribute.key.0)?, Some(&attribute.unescape_value()?));
            }
            anyhow::Ok(element)
        };
        let (mut reader, mut stack) = (quick_xml::Reader::from_str(text), vec![Self::default()]);
        reader.config_mut().expand_empty_elements = true;
        loop {
            match reader.read_event()? {
                Event::Start(_) if stack.len() > MAX_DEPTH => bail!("it nests more than {MAX_DEPTH} deep"),
                Event::Start(start) => stack.push(open(&start)?),
                Event::End(_) => {
                    let done = stack.pop().expect("the reader pairs tags");
                    stack.last_mut().context("a tag closes twice")?.children.push(done);
                }
                Event::Eof => break,
                _ => {}
            }
        }
        ensure!(stack.len() == 1, "it is cut short");
        stack[0].children.pop().filter(|root| root.tag == "why3session").context("it is not a Why3 session")
    }

    /// An attribute's value, or nothing.
    pub fn get(&self, key: &str) -> &str {
        self.attributes.iter().find(|attribute| attribute.0 == key).map_or("", |attribute| &attribute.1)
    }

    /// Gives an attribute a value, or removes it.
    pub fn set(&mut self, key: &str, value: Option<&str>) {
        match (self.attributes.iter().position(|attribute| attribute.0 == key), value) {
            (Some(at), Some(value)) => self.attributes[at].1 = value.to_owned(),
            (Some(at), None) => drop(self.attributes.remove(at)),
            (None, value) => self.attributes.extend(value.map(|value| (key.to_owned(), value.to_owned()))),
        }
    }

    /// The children with this tag.
    pub fn all<'e>(&'e self, tag: &'e str) -> impl Iterator<Item = &'e Self> {
        self.children.iter().filter(move |child| child.tag == tag)
    }

    /// It and all below it.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || waiting.pop().inspect(|element| waiting.extend(&element.children)))
    }

    pub fn all_mut<'e>(&'e mut self, tag: &'e str) -> impl Iterator<Item = &'e mut Self> {
        self.children.iter_mut().filter(move |child| child.tag == tag)
    }

    /// The text of a whole session, laid out as Why3 does it so that its own saves change little.
    pub fn to_text(&self) -> String {
        let mut text = PROLOGUE.to_owned();
        self.write(0, &mut text);
        text + "\n"
    }

    fn write(&self, indent: usize, text: &mut String) {
        text.extend(["<", &self.tag]);
        for (key, value) in &self.attributes {
            text.extend([" ", key, "=\"", &quick_xml::escape::escape(value).replace("&apos;", "&#39;"), "\""]);
        }
        let is_block = ["why3session", "file", "theory", "goal", "transf"].contains(&self.tag.as_str());
        if self.children.is_empty() && !is_block {
            return text.push_str("/>");
        }
        text.push_str(if self.tag == "transf" && self.get("arg1").is_empty() { " >" } else { ">" });
        let inner = indent + usize::from(["theory", "transf"].contains(&self.tag.as_str()));
        for (number, child) in self.children.iter().enumerate() {
            if is_block && (child.tag != "path" || number == 0) {
                text.extend(["\n", &" ".repeat(inner)]);
            }
            child.write(inner, text);
        }
        if is_block {
            text.extend(["\n", &" ".repeat(indent)]);
        }
        text.extend(["</", &self.tag, ">"]);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_name_reads_back(name in r#"[a-c<>&'";# é]{0,10}"#) {
            let session = Element::session(vec![Element::file(&name)]);
            prop_assert_eq!(Element::parse(&session.to_text()).unwrap(), session);
        }
    }

    #[test]
    fn damage_and_endless_nesting_are_refused() {
        let text = Element::session(vec![Element::file("a.mlw")]).to_text();
        assert!((0..text.trim_end().len()).all(|length| Element::parse(&text[..length]).is_err()));
        assert!(Element::parse(&"<goal>".repeat(100_000)).unwrap_err().to_string().contains("nests"));
    }
}
