//! A run as one page of HTML that needs no other file.

use std::path::Path;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use proofmend_core::{Outcome, Source, Status, replace_file};
use quick_xml::escape::escape;

use super::human;
use crate::bench::plot::{self, Series};
use crate::console::{Look, clean};

const STYLE: &str = "body{font:15px/1.45 system-ui,sans-serif;max-width:70em;margin:2em auto;padding:0 1em;color:#1f2328}\
table{border-collapse:collapse;width:100%}td,th{padding:.3em .7em;border-bottom:1px solid #d8dee4;text-align:left;vertical-align:top}\
td:nth-child(3){white-space:nowrap}pre{background:#f6f8fa;padding:.7em;overflow:auto;margin:.4em 0}svg{max-width:100%;height:auto}\
summary{cursor:pointer}meter{width:7em}.proved,ins{color:#1a7f37}.refuted,.error,del{color:#cf222e}.unproved{color:#9a6700}\
ins,del{text-decoration:none}";

struct Row {
    method: String,
    status: Status,
    seconds: f64,
    title: String,
    details: String,
}

/// What a run has found so far. Threads share it.
#[derive(Default)]
pub struct Page {
    rows: Mutex<Vec<Row>>,
    diffs: Mutex<Vec<String>>,
}

fn text(plain: &str) -> String {
    escape(clean(plain)).into_owned()
}

fn word(status: Status) -> String {
    format!("{status:?}").to_lowercase()
}

impl Page {
    /// A page for `path`, which is checked before any time is spent.
    pub fn new(path: &Path) -> Result<Self> {
        let in_folder = std::path::absolute(path)?.parent().is_some_and(Path::is_dir);
        ensure!(
            in_folder && path.extension().is_some_and(|ending| ending == "html"),
            "--report takes a .html file in a folder that exists, not {}",
            path.display()
        );
        Ok(Self::default())
    }

    pub fn add(&self, method: &str, source: &Source, outcome: &Outcome) {
        let stop = outcome.stop.iter().map(|stop| format!("{stop}\n"));
        let assumes = outcome.assumes.iter().map(|assumed| format!("assuming {assumed}\n"));
        let details = stop
            .chain(assumes)
            .chain([human::snippet(source, outcome, Look::default())])
            .chain(outcome.proof.clone())
            .collect();
        let title = format!("{} {}", human::place(source, outcome.offset), outcome.name);
        self.rows.lock().unwrap().push(Row {
            method: method.into(),
            status: outcome.status,
            seconds: outcome.effort.cpu_s,
            title,
            details,
        });
    }

    pub fn add_diff(&self, diff: String) {
        self.diffs.lock().unwrap().push(diff);
    }

    /// One method's obligations: those that need attention first, and then by time.
    fn table(rows: &[&Row]) -> String {
        let longest = rows.iter().map(|row| row.seconds).fold(1e-3, f64::max);
        let row = |row: &&Row| {
            let (status, title) = (word(row.status), text(&row.title));
            let cell = match row.details.trim() {
                "" => title,
                details => format!(
                    "<details{}><summary>{title}</summary><pre>{}</pre></details>",
                    if row.status == Status::Refuted { " open" } else { "" },
                    text(details)
                ),
            };
            format!(
                "<tr><td class={status}>{status}<td>{cell}<td><meter max={longest} value={0}></meter> {0:.2}\n",
                row.seconds
            )
        };
        format!(
            "<table><tr><th>Verdict<th>Obligation<th>CPU seconds\n{}</table>",
            rows.iter().map(row).collect::<String>()
        )
    }

    /// Writes the page. Without `series`, the plot is that of the rows.
    pub fn write(
        &self,
        path: &Path,
        title: &str,
        summary: &str,
        series: Option<&[Series]>,
        timeout: f64,
    ) -> Result<()> {
        let (rows, mut diffs) = (self.rows.lock().unwrap(), self.diffs.lock().unwrap());
        let own = [Series::new(
            "proofmend",
            false,
            rows.iter().filter(|row| row.status.is_decided()).map(|row| row.seconds).collect(),
        )];
        let mut page = format!(
            "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content=\"width=device-width\">\
             <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\
             <title>{0}</title><style>{STYLE}</style>\n<h1>{0}</h1><pre>{1}</pre>\n",
            text(title),
            text(summary.trim_end()),
        );
        let mut methods: Vec<&str> = rows.iter().map(|row| &*row.method).collect();
        methods.dedup();
        let plot = format!("<h2>Time</h2>{}\n", plot::svg(series.unwrap_or(&own), timeout, "")?);
        page.extend(series.map(|_| &*plot));
        for method in methods {
            let mut own: Vec<&Row> = rows.iter().filter(|row| row.method == method).collect();
            own.sort_by(|a, b| {
                (a.status == Status::Proved).cmp(&(b.status == Status::Proved)).then(b.seconds.total_cmp(&a.seconds))
            });
            page += &format!("<h2>{}</h2>{}\n", text(method), Self::table(&own));
        }
        diffs.sort();
        page.extend((!diffs.is_empty()).then_some("<h2>Changes</h2>"));
        for diff in diffs.iter() {
            let line = |line: &str| match line.chars().next() {
                Some('+') => format!("<ins>{}</ins>\n", text(line)),
                Some('-') => format!("<del>{}</del>\n", text(line)),
                _ => text(line) + "\n",
            };
            page += &format!("<pre>{}</pre>\n", diff.lines().map(line).collect::<String>());
        }
        page.extend(series.is_none().then_some(plot));
        replace_file(path, page.as_bytes())
    }
}
