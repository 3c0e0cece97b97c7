//! A search tree with its values, as an image. It grows to the right, so that labels have room.

use anyhow::Result;
use plotters::prelude::*;
use proofmend_core::{Branch, Picture};

use crate::console::one_line;

/// Beside those of the proof, the first steps are drawn up to this many.
const BRANCHES: usize = 48;
/// Longer labels are cut to this many characters.
const LABEL: usize = 44;
/// Sizes in pixels: one character, one row, the gap between columns, the margin and the heading.
const CHARACTER: f32 = 7.4;
const ROW: i32 = 26;
const GAP: i32 = 28;
const MARGIN: i32 = 16;
const HEADING: i32 = 66;
const PROOF: RGBColor = RGBColor(20, 130, 50);

struct Placed<'p> {
    branch: &'p Branch,
    text: String,
    column: usize,
    row: i32,
    /// The row of the step before it.
    from: i32,
}

fn text(branch: &Branch) -> String {
    let label = one_line(&branch.label);
    let label = label.char_indices().nth(LABEL).map_or(label.clone(), |(at, _)| format!("{}…", &label[..at]));
    if branch.value.is_finite() { format!("{label} [{:.1}]", branch.value) } else { format!("{label} [∞]") }
}

/// Places the steps after `parent`, the first on its own row and each other below all before it.
fn place<'p>(picture: &'p Picture, parent: Option<usize>, column: usize, placed: &mut Vec<Placed<'p>>) {
    let from = placed.last().map_or(0, |last| last.row);
    let shown = picture.branches.iter().enumerate().filter(|(number, branch)| branch.chosen || *number < BRANCHES);
    for (sibling, (number, branch)) in shown.filter(|(_, branch)| branch.parent == parent).enumerate() {
        let row = placed.last().map_or(0, |last| last.row) + i32::from(sibling > 0);
        placed.push(Placed { branch, text: text(branch), column, row, from });
        place(picture, Some(number), column + 1, placed);
    }
}

/// The picture of the search for the obligation `name`.
pub fn svg(name: &str, picture: &Picture) -> Result<String> {
    let mut placed = Vec::new();
    place(picture, None, 0, &mut placed);
    let pixels = |text: &str| (CHARACTER * text.chars().count() as f32) as i32 + 12;
    let mut edges = vec![MARGIN + GAP];
    while let Some(width) = placed.iter().filter(|one| one.column + 1 == edges.len()).map(|one| pixels(&one.text)).max()
    {
        edges.push(edges[edges.len() - 1] + width + GAP);
    }
    let heading = [
        format!(
            "{}: {} of the {} steps that ran. The proof is green.",
            one_line(name),
            placed.len(),
            picture.branches.len()
        ),
        format!("In brackets is {}; redder is higher.", picture.meaning),
    ];
    let width = heading.iter().map(|line| pixels(line) + MARGIN).chain(edges.last().copied()).max().unwrap_or(0);
    let height = HEADING + ROW * placed.last().map_or(0, |last| last.row + 1) + MARGIN;
    let values = placed.iter().map(|one| one.branch.value).filter(|value| value.is_finite());
    let (low, high) = values.fold((f32::MAX, f32::MIN), |(low, high), value| (low.min(value), high.max(value)));

    let (mut image, font) = (String::new(), ("monospace", 15).into_font());
    let area = SVGBackend::with_string(&mut image, (width as u32, height as u32)).into_drawing_area();
    area.fill(&WHITE)?;
    for (line, y) in heading.into_iter().zip([MARGIN, MARGIN + 20]) {
        area.draw(&Text::new(line, (MARGIN, y), font.clone()))?;
    }
    let middle = |row: i32| HEADING + ROW * row + ROW / 2;
    placed.sort_by_key(|one| one.branch.chosen);
    for Placed { branch, text, column, row, from } in placed {
        let (left, y, right) = (edges[column], middle(row), edges[column + 1] - GAP);
        let pen = if branch.chosen { PROOF.stroke_width(2) } else { RGBColor(140, 140, 140).stroke_width(1) };
        let fork = left - GAP / 2;
        area.draw(&PathElement::new([(left - GAP, middle(from)), (fork, middle(from)), (fork, y), (left, y)], pen))?;
        let pale = 250 - (130.0 * ((branch.value - low) / (high - low + 0.01)).min(1.0)) as u8;
        let corners = [(left, y - 10), (right, y + 10)];
        area.draw(&Rectangle::new(corners, RGBColor(255, pale, pale).filled()))?;
        area.draw(&Rectangle::new(corners, pen))?;
        area.draw(&Text::new(text, (left + 6, y - 5), font.clone()))?;
    }
    area.present()?;
    drop(area);
    Ok(image)
}
