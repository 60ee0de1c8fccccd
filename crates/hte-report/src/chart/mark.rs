//! The things that a plot draws, in the coordinates of its data.

use super::canvas::{Chart, Pixel, rectangle};
use super::colour::{Ink, WHITE, shade};

/// A position and a value.
pub(super) type Point = (f64, f64);

#[derive(Debug, Clone)]
pub(super) enum Mark {
    Line(Vec<Point>),
    /// The outline of a confidence band.
    Band(Vec<Point>),
    /// The outline of a histogram.
    Histogram(Vec<Point>),
    /// Points, each with its interval if it has one.
    Points(Vec<(Point, Option<(f64, f64)>)>),
    Bars(Vec<Point>),
    /// A position, and the lower whisker, the quartiles and the upper whisker.
    Box(f64, [f64; 5]),
    /// A position and its median, and pairs of a value and its density as a share of the highest.
    Violin(Point, Vec<(f64, f64)>),
    /// Two opposite corners of each bin, and its strength from 0 to 1.
    Bins(Vec<([Point; 2], f64)>),
}

/// Where and how one series is drawn.
pub(super) struct Pen<'a> {
    pub pixel: &'a dyn Fn(Point) -> Pixel,
    pub ink: Ink,
    /// Half the room that the series has at a position.
    pub reach: f64,
}

impl Mark {
    /// The points that the axes must span.
    pub(super) fn extent(&self) -> Vec<Point> {
        match self {
            Self::Line(points) => points.iter().copied().filter(|(_, y)| y.is_finite()).collect(),
            Self::Band(points) | Self::Histogram(points) => points.clone(),
            Self::Points(points) => {
                let ends = |&((x, y), interval): &(Point, Option<(f64, f64)>)| {
                    let (low, high) = interval.unwrap_or((y, y));
                    [(x, y), (x, low), (x, high)]
                };
                points.iter().flat_map(ends).collect()
            }
            Self::Bars(bars) => bars.iter().flat_map(|&(x, y)| [(x, 0.), (x, y)]).collect(),
            Self::Box(x, values) => values.iter().map(|&y| (*x, y)).collect(),
            Self::Violin(at, shape) => shape.iter().map(|&(y, _)| (at.0, y)).chain([*at]).collect(),
            Self::Bins(bins) => bins.iter().flat_map(|(corners, _)| *corners).collect(),
        }
    }

    /// Whether it steps aside for other series at a named position.
    pub(super) fn takes_room(&self) -> bool {
        matches!(self, Self::Points(_) | Self::Bars(_) | Self::Box(..) | Self::Violin(..))
    }

    /// Areas are drawn first, so that they hide no line or point.
    pub(super) fn layer(&self) -> usize {
        match self {
            Self::Bins(_) => 0,
            Self::Line(_) => 2,
            Self::Points(_) => 3,
            _ => 1,
        }
    }

    pub(super) fn draw(&self, chart: &mut Chart, pen: &Pen) {
        let Pen { pixel, ink, reach } = *pen;
        let pixels = |points: &[Point]| points.iter().map(|&p| pixel(p)).collect::<Vec<_>>();
        let thin = Ink { width: 1.2, dash: "", ..ink };
        match self {
            Self::Line(points) => {
                for run in points.split(|(x, y)| !x.is_finite() || !y.is_finite()) {
                    match run {
                        [] => {}
                        [alone] => chart.symbol(pixel(*alone), ink),
                        _ => chart.line(&pixels(run), ink),
                    }
                }
            }
            Self::Band(outline) => chart.area(&pixels(outline), ink.colour, 0.16),
            Self::Histogram(outline) => chart.shape(&pixels(outline), 0.35, thin),
            Self::Points(points) => {
                for &((x, y), interval) in points {
                    if let Some((low, high)) = interval {
                        chart.line(&pixels(&[(x, low), (x, high)]), Ink { width: 1.5, ..thin });
                    }
                    chart.symbol(pixel((x, y)), ink);
                }
            }
            Self::Bars(bars) => {
                for &(x, y) in bars {
                    let bar = rectangle((x - reach, 0.), (x + reach, y));
                    chart.area(&pixels(&bar), ink.colour, 0.85);
                }
            }
            &Self::Box(x, [low, first, median, third, high]) => {
                let (left, right) = (x - 0.85 * reach, x + 0.85 * reach);
                let body = pixels(&rectangle((left, first), (right, third)));
                chart.line(&pixels(&[(x, low), (x, high)]), thin);
                chart.area(&body, WHITE, 1.);
                chart.shape(&body, 0.35, thin);
                chart.line(&pixels(&[(left, median), (right, median)]), Ink { width: 2.4, ..thin });
            }
            Self::Violin((x, median), shape) => {
                let side = |sign: f64| shape.iter().map(move |(y, d)| (x + sign * reach * d, *y));
                let outline: Vec<Point> = side(1.).chain(side(-1.).rev()).collect();
                chart.shape(&pixels(&outline), 0.35, thin);
                let half = reach * shape.iter().find(|(y, _)| y >= median).map_or(1., |at| at.1);
                let across = [(x - half, *median), (x + half, *median)];
                chart.line(&pixels(&across), Ink { width: 2., ..thin });
            }
            Self::Bins(bins) => {
                for &([from, to], strength) in bins {
                    chart.area(&pixels(&rectangle(from, to)), &shade(strength), 1.);
                }
            }
        }
    }

    /// Its sample in a legend, centred on `at`.
    pub(super) fn draw_key(&self, chart: &mut Chart, (x, y): Pixel, ink: Ink) {
        let square = rectangle((x - 9., y - 5.), (x + 9., y + 5.));
        match self {
            Self::Line(_) => chart.line(&[(x - 10., y), (x + 10., y)], ink),
            Self::Points(_) => chart.symbol((x, y), ink),
            Self::Band(_) => chart.area(&square, ink.colour, 0.16),
            Self::Bars(_) | Self::Bins(_) => chart.area(&square, ink.colour, 0.85),
            _ => chart.shape(&square, 0.35, Ink { width: 1.2, dash: "", ..ink }),
        }
    }
}
