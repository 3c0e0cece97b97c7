//! Results that other tools have published, as a CSV file.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::population::Case;

/// The tools of one table and their results.
pub struct Published {
    /// The names of the columns that hold only yes or no.
    pub tools: Vec<String>,
    /// For each case that has a row, whether each tool proved it.
    pub verdicts: Vec<Option<Vec<bool>>>,
    /// How many rows there are.
    pub rows: usize,
}

impl Published {
    /// Pairs each row with the first case not yet taken whose path ends in `file` and whose name is `theorem`.
    pub fn read(path: &Path, cases: &[Case]) -> Result<Self> {
        let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_path(path)?;
        let header = reader.headers()?.clone();
        let column = |name| {
            header.iter().position(|title| title == name).context(format!(
                "it has no column `{name}`; the first line must name the columns, with commas between them"
            ))
        };
        let (file, theorem) = (column("file")?, column("theorem")?);
        let rows: Vec<_> = reader.records().collect::<Result<_, _>>()?;
        let is_tool = |&index: &usize| {
            let measure = ["_seconds", "_length"].iter().any(|ending| header[index].ends_with(ending));
            index != file && index != theorem && !measure && rows.iter().all(|row| yes_or_no(&row[index]).is_some())
        };
        let tools: Vec<usize> = (0..header.len()).filter(is_tool).collect();
        ensure!(!tools.is_empty(), "no column holds only 1 or 0, yes or no, or true or false");

        let mut verdicts = vec![None; cases.len()];
        for row in &rows {
            let ending = row[file].trim_start_matches("./");
            let in_file = |case: &Case| case.real_path.ends_with(ending) || case.source.path.ends_with(ending);
            let mut free = cases.iter().zip(&mut verdicts).filter(|(_, verdict)| verdict.is_none());
            if let Some((_, verdict)) = free.find(|(case, _)| case.is_named(&row[theorem]) && in_file(case)) {
                *verdict = tools.iter().map(|&index| yes_or_no(&row[index])).collect();
            }
        }
        Ok(Self { tools: tools.iter().map(|&index| header[index].to_owned()).collect(), verdicts, rows: rows.len() })
    }
}

fn yes_or_no(cell: &str) -> Option<bool> {
    match cell.to_lowercase().as_str() {
        "1" | "yes" | "true" => Some(true),
        "0" | "no" | "false" => Some(false),
        _ => None,
    }
}
