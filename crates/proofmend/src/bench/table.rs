//! The benchmark's table.

use proofmend_core::Effort;

use super::Score;
use crate::console::one_line;

const HEADER: [&str; 12] = [
    "method",
    "solved",
    "share",
    "CPU s",
    "solved/CPU min",
    "alone",
    "attempts/CPU s",
    "own CPU",
    "steps",
    "length",
    "shared CPU s",
    "PAR-2",
];

/// One row for each score, in aligned columns.
pub fn render(scores: &[Score], timeout: f64) -> String {
    let mut rows = vec![HEADER.map(str::to_owned)];
    rows.extend(scores.iter().map(|score| row(score, scores, timeout)));
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |row: &[String; 12]| {
        let numbers: String = (1..row.len()).map(|at| format!("  {:>1$}", row[at], width(at))).collect();
        format!("{:1$}{numbers}\n", row[0], width(0))
    };
    rows.iter().map(line).collect()
}

fn row(score: &Score, all: &[Score], timeout: f64) -> [String; 12] {
    let proves = |score: &Score, case: usize| score.outcomes[case].status.is_decided();
    let proved: Vec<usize> = (0..score.outcomes.len()).filter(|&case| proves(score, case)).collect();
    let alone = proved.iter().filter(|&&case| all.iter().filter(|other| proves(other, case)).count() == 1);
    let mut total = Effort::default();
    score.outcomes.iter().for_each(|outcome| total += outcome.effort);
    // Means over different theorems would favour a method that proves only the easy ones.
    let common = proved.iter().filter(|&&case| all.iter().all(|other| other.published || proves(other, case)));
    let common: Vec<Effort> = common.map(|&case| score.outcomes[case].effort).collect();
    let mean = |measure: fn(&Effort) -> u64| match common.iter().map(measure).sum::<u64>() {
        0 => "-".to_owned(),
        sum => format!("{:.2}", sum as f64 / common.len() as f64),
    };
    let penalised = |case: usize| if proves(score, case) { score.outcomes[case].effort.cpu_s } else { 2.0 * timeout };
    let measured = |cell: String| if total.cpu_s > 0.0 { cell } else { "-".to_owned() };
    [
        one_line(&score.name) + if score.published { " (published)" } else { "" },
        proved.len().to_string(),
        format!("{:.1}%", 100.0 * proved.len() as f64 / score.outcomes.len() as f64),
        measured(format!("{:.1}", total.cpu_s)),
        measured(format!("{:.1}", 60.0 * proved.len() as f64 / total.cpu_s)),
        alone.count().to_string(),
        measured(format!("{:.0}", total.attempts as f64 / total.cpu_s)),
        measured(format!("{:.0}%", 100.0 * total.own_cpu_s / total.cpu_s)),
        mean(|effort| effort.steps),
        mean(|effort| effort.length),
        measured(format!("{:.1}", common.iter().map(|effort| effort.cpu_s).sum::<f64>().abs())),
        measured(format!("{:.1}", (0..score.outcomes.len()).map(penalised).sum::<f64>())),
    ]
}
