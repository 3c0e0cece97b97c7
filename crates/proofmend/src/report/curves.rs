//! Learning curves, as a line of text and as an image.

use anyhow::Result;
use plotters::prelude::*;

/// A longer curve is smoothed down to this many points.
const POINTS: usize = 40;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const PANEL: (u32, u32) = (640, 260);

/// A measure that is never negative, over the course of a training.
pub struct Curve {
    name: &'static str,
    /// Each with the count at which it was taken.
    points: Vec<(f32, f32)>,
}

impl Curve {
    /// A curve of at least one value.
    pub fn new(name: &'static str, values: &[f32]) -> Self {
        let stride = values.len().div_ceil(POINTS);
        let mean =
            |(at, chunk): (usize, &[f32])| ((at * stride + 1) as f32, chunk.iter().sum::<f32>() / chunk.len() as f32);
        Self { name, points: values.chunks(stride).enumerate().map(mean).collect() }
    }

    fn top(&self) -> f32 {
        self.points.iter().fold(f32::MIN_POSITIVE, |top, point| top.max(point.1))
    }

    /// Its name, and bars from its first value to its last.
    pub fn line(&self) -> String {
        let bars: String =
            self.points.iter().map(|point| BARS[(7.0 * point.1 / self.top()).round() as usize]).collect();
        format!("{}: {:.4} {bars} {:.4}", self.name, self.points[0].1, self.points[self.points.len() - 1].1)
    }
}

/// One panel for each curve.
pub fn svg(curves: &[Curve]) -> Result<String> {
    let (mut image, panels) = (String::new(), curves.len().max(1));
    let area = SVGBackend::with_string(&mut image, (PANEL.0, PANEL.1 * panels as u32)).into_drawing_area();
    area.fill(&WHITE)?;
    for (curve, panel) in curves.iter().zip(area.split_evenly((panels, 1))) {
        let last = curve.points[curve.points.len() - 1].0.max(2.0);
        let mut chart = ChartBuilder::on(&panel)
            .caption(curve.name, ("sans-serif", 16))
            .margin(16)
            .x_label_area_size(24)
            .y_label_area_size(50)
            .build_cartesian_2d(1.0..last, 0.0..(1.1 * curve.top()).max(1e-6))?;
        chart.configure_mesh().light_line_style(TRANSPARENT).max_light_lines(0).draw()?;
        chart.draw_series(LineSeries::new(curve.points.iter().copied(), BLUE.stroke_width(2)))?;
    }
    area.present()?;
    drop(area);
    Ok(image)
}
