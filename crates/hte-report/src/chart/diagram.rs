//! Boxes and arrows, laid out from the top down.

use super::canvas::{Chart, Pixel, Type, lines_of, rectangle, widest, width_of};
use super::colour::{BLACK, GREY, Ink, PALETTE, WHITE};
use super::layout::LINE;

const BOX_WIDTH: f64 = 170.;
const GAP: f64 = 22.;

/// The colour of a box. Say in the caption what each means.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tone {
    /// White.
    Plain,
    /// Blue.
    Blue,
    /// Vermilion.
    Orange,
    /// Green.
    Green,
    /// White with a dashed edge, as for something unobserved.
    Dashed,
}

/// A flowchart or causal graph. Every box stands below the boxes that point to it.
#[derive(Debug, Clone, Default)]
pub struct Diagram {
    nodes: Vec<(String, Tone)>,
    arrows: Vec<(usize, usize, String)>,
}

/// The boxes in rows. An arrow passes each row between its ends through a place of its own.
struct Rows {
    /// The places in each row, from the left. The first places are the boxes.
    rows: Vec<Vec<usize>>,
    /// The places that each arrow passes, ends included.
    routes: Vec<Vec<usize>>,
    sizes: Vec<(f64, f64)>,
}

impl Diagram {
    /// Adds a box and returns its number, counted from 0.
    pub fn node(&mut self, text: impl Into<String>, tone: Tone) -> usize {
        self.nodes.push((text.into(), tone));
        self.nodes.len() - 1
    }

    /// Adds an arrow between two boxes that exist. The label may be empty.
    pub fn arrow(&mut self, from: usize, to: usize, label: &str) {
        if from != to && from.max(to) < self.nodes.len() {
            self.arrows.push((from, to, label.into()));
        }
    }

    /// Each box's row: the length of the longest path to it, cut short if there is a cycle.
    fn depths(&self) -> Vec<usize> {
        let mut depths = vec![0; self.nodes.len()];
        for _ in 0..self.nodes.len() {
            for &(from, to, _) in &self.arrows {
                depths[to] = depths[to].max(depths[from] + 1).min(self.nodes.len() - 1);
            }
        }
        depths
    }

    fn rows(&self) -> Rows {
        let depths = self.depths();
        let mut rows = vec![vec![]; depths.iter().max().map_or(0, |deepest| deepest + 1)];
        depths.iter().enumerate().for_each(|(node, &depth)| rows[depth].push(node));
        let size = |(text, _): &(String, Tone)| {
            let lines = lines_of(text, BOX_WIDTH, 4);
            (widest(&lines) + 20., LINE * lines.len() as f64 + 14.)
        };
        let mut sizes: Vec<_> = self.nodes.iter().map(size).collect();
        let mut routes = vec![];
        for &(from, to, _) in &self.arrows {
            let mut route = vec![from];
            for row in rows.iter_mut().take(depths[to]).skip(depths[from] + 1) {
                row.push(sizes.len());
                route.push(sizes.len());
                sizes.push((-GAP / 2., 0.));
            }
            route.push(to);
            routes.push(route);
        }
        Rows { rows, routes, sizes }
    }

    fn draw_box(&self, chart: &mut Chart, node: usize, (x, y): Pixel, (width, height): (f64, f64)) {
        let (text, tone) = &self.nodes[node];
        let (ink, opacity) = match tone {
            Tone::Plain => (Ink::new(BLACK, 1.2), 0.),
            Tone::Blue => (Ink::new(PALETTE[0], 1.6), 0.18),
            Tone::Orange => (Ink::new(PALETTE[1], 1.6), 0.18),
            Tone::Green => (Ink::new(PALETTE[2], 1.6), 0.18),
            Tone::Dashed => (Ink::new(GREY, 1.2).dashed(), 0.),
        };
        let corners =
            rectangle((x - width / 2., y - height / 2.), (x + width / 2., y + height / 2.));
        chart.area(&corners, WHITE, 1.);
        chart.shape(&corners, opacity, ink);
        for (number, line) in lines_of(text, BOX_WIDTH, 4).iter().enumerate() {
            let down = 7. + LINE * (number as f64 + 0.5);
            chart.text((x, y - height / 2. + down), line, Type::CENTRE);
        }
    }
}

impl Rows {
    /// Each place's distance from the left: in sweeps down and up, each moves towards the mean of
    /// its neighbours in the row before, as far as the others in its own row allow.
    fn across(&mut self) -> Vec<f64> {
        let mut neighbours = vec![[vec![], vec![]]; self.sizes.len()];
        for pair in self.routes.iter().flat_map(|route| route.windows(2)) {
            neighbours[pair[1]][0].push(pair[0]);
            neighbours[pair[0]][1].push(pair[1]);
        }
        let mut xs = vec![0.; self.sizes.len()];
        let count = self.rows.len();
        for side in [0, 1, 0, 1, 0] {
            for step in 0..count {
                let row = &mut self.rows[if side == 0 { step } else { count - 1 - step }];
                let wish = |place: usize| match &neighbours[place][side][..] {
                    [] => xs[place],
                    others => {
                        others.iter().map(|&other| xs[other]).sum::<f64>() / others.len() as f64
                    }
                };
                let mut wishes: Vec<(usize, f64)> = row.iter().map(|&p| (p, wish(p))).collect();
                wishes.sort_by(|a, b| a.1.total_cmp(&b.1));
                let (mut edge, mut pushed) = (f64::MIN, 0.);
                for &(place, wish) in &wishes {
                    let half = (self.sizes[place].0 + GAP) / 2.;
                    xs[place] = wish.max(edge + half);
                    (edge, pushed) = (xs[place] + half, pushed + xs[place] - wish);
                }
                *row = wishes.iter().map(|wish| wish.0).collect();
                row.iter().for_each(|&place| xs[place] -= pushed / row.len() as f64);
            }
        }
        let left =
            xs.iter().zip(&self.sizes).map(|(x, size)| x - size.0 / 2.).fold(f64::MAX, f64::min);
        xs.iter().map(|x| x - left + 14.).collect()
    }
}

impl From<Diagram> for Chart {
    fn from(diagram: Diagram) -> Self {
        let mut layout = diagram.rows();
        let xs = layout.across();
        let Rows { rows, routes, sizes } = layout;
        let width = xs.iter().zip(&sizes).map(|(x, size)| x + size.0 / 2.).fold(0., f64::max) + 14.;
        let space = (width / 9.).clamp(48., 130.);
        // Each place's middle, and half its row's height.
        let (mut levels, mut top) = (vec![(0., 0.); xs.len()], 8.);
        for row in &rows {
            let half = row.iter().map(|&place| sizes[place].1 / 2.).fold(0., f64::max);
            row.iter().for_each(|&place| levels[place] = (top + half, half));
            top += 2. * half + space;
        }
        let mut chart = Chart::new(width, (top - space + 8.).max(1.));
        for (route, &(from, to, ref label)) in routes.iter().zip(&diagram.arrows) {
            // An arrow meets a box on the side that it comes from, so that arrowheads stay apart.
            let port = |node: usize, other: usize, side: f64| {
                let lean = 0.45 * sizes[node].0 * ((xs[other] - xs[node]) / 260.).tanh();
                (xs[node] + lean, levels[node].0 + side * sizes[node].1 / 2.)
            };
            let passes = route[1..route.len() - 1].iter();
            let mut path = vec![port(from, route[1], 1.)];
            path.extend(
                passes.flat_map(|&p| [-1., 1.].map(|s| (xs[p], levels[p].0 + s * levels[p].1))),
            );
            path.push(port(to, route[route.len() - 2], -1.));
            chart.line(&path, Ink::new(GREY, 1.1));
            chart.arrowhead(path[path.len() - 2], path[path.len() - 1], GREY);
            if !label.is_empty() {
                let (x, y) = ((path[0].0 + path[1].0) / 2., (path[0].1 + path[1].1) / 2. - 2.);
                let half = width_of(label) / 2. + 3.;
                chart.area(&rectangle((x - half, y - 8.), (x + half, y + 8.)), WHITE, 1.);
                chart.text((x, y), label, Type::CENTRE);
            }
        }
        for node in 0..diagram.nodes.len() {
            diagram.draw_box(&mut chart, node, (xs[node], levels[node].0), sizes[node]);
        }
        chart
    }
}
