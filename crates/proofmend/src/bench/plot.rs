//! Cactus plots: how many obligations a method solves within each amount of CPU time.
//!
//! Most proofs come early, so the time axis is logarithmic and spans the three decades below the timeout.

use anyhow::Result;
use plotters::prelude::*;

use crate::console::one_line;

const DECADES: usize = 3;
const COLUMNS_PER_DECADE: usize = 16;
const ROWS: usize = 10;
const MARKS: [char; 8] = ['*', 'o', '+', 'x', '#', '%', '@', '&'];

/// One method's curve.
pub struct Series {
    name: String,
    /// Whether it was read from a table, and so has no times but their count.
    published: bool,
    /// The CPU seconds of each obligation that it solved, least first.
    times: Vec<f64>,
}

impl Series {
    /// A curve from times in any order.
    pub fn new(name: &str, published: bool, mut times: Vec<f64>) -> Self {
        times.sort_by(f64::total_cmp);
        Self { name: name.to_owned(), published, times }
    }
}

/// The time that lies this many decades along the axis.
fn time_at(decades: f64, timeout: f64) -> f64 {
    timeout / 10f64.powf(DECADES as f64 - decades)
}

fn solved_within(times: &[f64], limit: f64) -> usize {
    times.partition_point(|&time| time <= limit)
}

/// The measured methods in characters. Where curves meet, the earlier method shows.
pub fn text(scores: &[Series], timeout: f64) -> String {
    let measured = scores.iter().filter(|score| !score.published);
    let curves: Vec<_> = measured.zip(MARKS.iter().cycle()).map(|(score, &mark)| (score, &score.times, mark)).collect();
    let top = curves.iter().map(|(_, times, _)| times.len()).max().unwrap_or(0);
    if top == 0 {
        return String::new();
    }
    let (rows, columns) = (top.min(ROWS), DECADES * COLUMNS_PER_DECADE + 1);
    let mut plot = String::from("solved\n");
    for row in (1..=rows).rev() {
        let cell = |column: usize| {
            let limit = time_at(column as f64 / COLUMNS_PER_DECADE as f64, timeout);
            let curve = curves.iter().find(|(_, times, _)| (solved_within(times, limit) * rows).div_ceil(top) == row);
            curve.map_or(' ', |&(_, _, mark)| mark)
        };
        plot += &format!("{:>6} |{}\n", row * top / rows, (0..columns).map(cell).collect::<String>().trim_end());
    }
    let tick = |decade: usize| format!("{:<COLUMNS_PER_DECADE$}", time_at(decade as f64, timeout) as f32);
    let ticks: String = (0..=DECADES).map(tick).collect();
    let legend: Vec<_> = curves.iter().map(|(score, _, mark)| format!("{mark} {}", one_line(&score.name))).collect();
    plot + &format!(
        "       +{}\n        {} CPU s\n        {}\n",
        "-".repeat(columns),
        ticks.trim_end(),
        legend.join("   ")
    )
}

/// All methods as an SVG image. A published result has no times, and is a dashed level.
pub fn svg(scores: &[Series], timeout: f64, title: &str) -> Result<String> {
    let mut image = String::new();
    draw(SVGBackend::with_string(&mut image, (800, 500)), scores, timeout, title)?;
    Ok(image)
}

fn draw(backend: SVGBackend, scores: &[Series], timeout: f64, title: &str) -> Result<()> {
    let (area, start) = (backend.into_drawing_area(), time_at(0.0, timeout));
    let top = scores.iter().map(|score| score.times.len()).max().unwrap_or(0);
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption(title, ("sans-serif", 20))
        .margin(20)
        .x_label_area_size(40)
        .y_label_area_size(50)
        .build_cartesian_2d((start..timeout).log_scale(), 0..top + top / 10 + 1)?;
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .max_light_lines(1)
        .x_desc("CPU seconds for one obligation")
        .y_desc("solved")
        .draw()?;
    for (index, score) in scores.iter().enumerate() {
        let (times, style) = (&score.times, Palette99::pick(index).stroke_width(2));
        let name = one_line(&score.name);
        let series = if score.published {
            let level = DashedLineSeries::new([(start, times.len()), (timeout, times.len())], 6, 4, style);
            chart.draw_series(level)?.label(name + " (published)")
        } else {
            let early = solved_within(times, start);
            let steps = times.iter().enumerate().skip(early).flat_map(|(done, &time)| [(time, done), (time, done + 1)]);
            let points = [(start, early)].into_iter().chain(steps).chain([(timeout, times.len())]);
            chart.draw_series(LineSeries::new(points, style))?.label(name)
        };
        series.legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::UpperLeft).background_style(WHITE.mix(0.85)).border_style(BLACK).draw()?;
    Ok(area.present()?)
}
