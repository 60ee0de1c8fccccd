//! Shapes and text at pixel positions. The only place that writes SVG.

use maud::{Markup, PreEscaped, html};

use super::colour::{BLACK, Ink, WHITE};
use crate::words::printable;

/// A position in pixels, from the top left.
pub(super) type Pixel = (f64, f64);

/// The size of ordinary text, in pixels.
pub(super) const FONT: f64 = 12.;

/// A finished drawing. Every builder of this module converts into one.
#[derive(Debug, Clone)]
pub struct Chart {
    pub(super) width: f64,
    pub(super) height: f64,
    shapes: String,
}

/// How text looks, and which part of it lies at its position.
#[derive(Debug, Clone, Copy)]
pub(super) struct Type {
    anchor: &'static str,
    colour: &'static str,
    bold: bool,
    angle: f64,
}

impl Type {
    pub(super) const LEFT: Self = Self { anchor: "start", colour: BLACK, bold: false, angle: 0. };
    pub(super) const CENTRE: Self = Self { anchor: "middle", ..Self::LEFT };
    pub(super) const RIGHT: Self = Self { anchor: "end", ..Self::LEFT };

    pub(super) fn bold(self, bold: bool) -> Self {
        Self { bold, ..self }
    }

    pub(super) fn coloured(self, colour: &'static str) -> Self {
        Self { colour, ..self }
    }

    /// Turned against the clock, in degrees.
    pub(super) fn turned(self, angle: f64) -> Self {
        Self { angle, ..self }
    }
}

impl Chart {
    /// How the text of every figure starts, so that its file can be told from other SVG files.
    pub const OPENING: &str = r#"<svg class="hte-figure""#;

    /// The text of an SVG file. `description` is for readers who cannot see it.
    pub(crate) fn to_svg(&self, description: &str) -> String {
        let (width, height) = (self.width.ceil(), self.height.ceil());
        let svg = html! {
            svg class="hte-figure" xmlns="http://www.w3.org/2000/svg" role="img"
                width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) }
                font-family="Helvetica, Arial, sans-serif" font-size=(FONT)
                stroke-linejoin="round" {
                desc { (printable(description)) }
                rect width=(width) height=(height) fill=(WHITE) {}
                (PreEscaped(&self.shapes))
            }
        };
        svg.into_string()
    }

    pub(super) fn new(width: f64, height: f64) -> Self {
        Self { width, height, shapes: String::new() }
    }

    pub(super) fn line(&mut self, through: &[Pixel], ink: Ink) {
        let dash = Some(ink.dash).filter(|dash| !dash.is_empty());
        self.add(html! {
            polyline points=(points(through)) fill="none" stroke=(ink.colour)
                stroke-width=(ink.width) stroke-dasharray=[dash] {}
        });
    }

    pub(super) fn area(&mut self, corners: &[Pixel], colour: &str, opacity: f64) {
        let opacity = (opacity < 1.).then_some(opacity);
        self.add(
            html! { polygon points=(points(corners)) fill=(colour) fill-opacity=[opacity] {} },
        );
    }

    /// An area with a line around it.
    pub(super) fn shape(&mut self, corners: &[Pixel], opacity: f64, ink: Ink) {
        self.area(corners, ink.colour, opacity);
        self.line(&[corners, &corners[..corners.len().min(1)]].concat(), ink);
    }

    /// A circle, square, triangle or diamond, as `ink` says.
    pub(super) fn symbol(&mut self, (x, y): Pixel, ink: Ink) {
        let corners = match ink.symbol {
            0 => {
                return self
                    .add(html! { circle cx=(px(x)) cy=(px(y)) r="3.6" fill=(ink.colour) {} });
            }
            1 => &rectangle((-3.3, -3.3), (3.3, 3.3))[..],
            2 => &[(0., -4.8), (4.4, 3.2), (-4.4, 3.2)],
            _ => &[(0., -4.8), (4.4, 0.), (0., 4.8), (-4.4, 0.)],
        };
        let corners: Vec<Pixel> = corners.iter().map(|(dx, dy)| (x + dx, y + dy)).collect();
        self.area(&corners, ink.colour, 1.);
    }

    /// An arrowhead at `tip`, on a line that comes `from` there.
    pub(super) fn arrowhead(&mut self, from: Pixel, tip: Pixel, colour: &str) {
        let (sin, cos) = (tip.1 - from.1).atan2(tip.0 - from.0).sin_cos();
        let barb = |side: f64| (tip.0 - 8. * cos - side * sin, tip.1 - 8. * sin + side * cos);
        self.area(&[tip, barb(3.5), barb(-3.5)], colour, 1.);
    }

    /// One line of text, whose middle is at the height of `at`.
    pub(super) fn text(&mut self, (x, y): Pixel, text: &str, style: Type) {
        let (x, y) = (px(x), px(y));
        let turn = (style.angle != 0.).then(|| format!("rotate({} {x} {y})", -style.angle));
        self.add(html! {
            text x=(x) y=(y) dy="4.2" text-anchor=(style.anchor) fill=(style.colour)
                font-weight=[style.bold.then_some("bold")] transform=[turn] { (printable(text)) }
        });
    }

    /// Draws `other` with its top left corner `at` this position.
    pub(super) fn place(&mut self, (x, y): Pixel, other: &Chart) {
        let shift = format!("translate({} {})", px(x), px(y));
        self.add(html! { g transform=(shift) { (PreEscaped(&other.shapes)) } });
    }

    /// Draws the part of `other` between two corners.
    pub(super) fn clipped(&mut self, (left, top): Pixel, (right, bottom): Pixel, other: &Chart) {
        let [x, y, width, height] = [left, top, right - left, bottom - top].map(px);
        self.add(html! {
            svg x=(x) y=(y) width=(width) height=(height)
                viewBox={ (x) " " (y) " " (width) " " (height) } { (PreEscaped(&other.shapes)) }
        });
    }

    /// This chart above `other`, both centred.
    pub(super) fn above(&self, other: &Chart) -> Chart {
        let mut both = Chart::new(self.width.max(other.width), self.height + other.height);
        both.place(((both.width - self.width) / 2., 0.), self);
        both.place(((both.width - other.width) / 2., self.height), other);
        both
    }

    fn add(&mut self, shape: Markup) {
        self.shapes += &shape.0;
    }
}

/// A position to a tenth of a pixel. One that does not exist is far off the chart.
fn px(position: f64) -> f64 {
    if position.is_nan() { -1e6 } else { (position.clamp(-1e6, 1e6) * 10.).round() / 10. }
}

fn points(pixels: &[Pixel]) -> String {
    let finite = pixels.iter().filter(|(x, y)| !x.is_nan() && !y.is_nan());
    let mut points: Vec<String> = finite.map(|&(x, y)| format!("{},{}", px(x), px(y))).collect();
    points.dedup();
    points.join(" ")
}

/// The corners of the rectangle between two opposite ones.
pub(super) fn rectangle((x0, y0): (f64, f64), (x1, y1): (f64, f64)) -> [(f64, f64); 4] {
    [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]
}

/// A generous guess at the width of `text` in pixels, since the reader's font is unknown.
pub(super) fn width_of(text: &str) -> f64 {
    let em = |c: char| match c {
        'i' | 'j' | 'l' | 'f' | 't' | 'r' | 'I' | ' ' | '.' | ',' | ':' | '(' | ')' | '-' => 0.33,
        'm' | 'w' | 'M' | 'W' | '%' | '@' | '…' | '\u{1100}'..='\u{1fff}' | '\u{2e80}'.. => 1.,
        c if c.is_uppercase() => 0.74,
        _ => 0.58,
    };
    FONT * printable(text).chars().map(em).sum::<f64>()
}

/// The widest of several texts, in pixels.
pub(super) fn widest<S: AsRef<str>>(texts: impl IntoIterator<Item = S>) -> f64 {
    texts.into_iter().map(|text| width_of(text.as_ref())).fold(0., f64::max)
}

/// `text`, with its middle left out if it is wider than `width`. Long names differ at their ends.
pub(super) fn shorten(text: &str, width: f64) -> String {
    if width_of(text) <= width {
        return text.into();
    }
    let chars: Vec<char> = text.chars().collect();
    let cut = |kept: usize| -> String {
        let (head, tail) = (&chars[..kept.div_ceil(2)], &chars[chars.len() - kept / 2..]);
        head.iter().chain(&['…']).chain(tail).collect()
    };
    (0..chars.len().min(200)).rev().map(cut).find(|cut| width_of(cut) <= width).unwrap_or_default()
}

/// `text` in at most `most` lines of `width` pixels.
pub(super) fn lines_of(text: &str, width: f64, most: usize) -> Vec<String> {
    let mut lines: Vec<String> = vec![];
    for word in text.split_whitespace() {
        let full = lines.len() >= most;
        match lines.last_mut() {
            Some(line) if full || width_of(line) + width_of(word) + 4. <= width => {
                *line += &format!(" {word}");
            }
            _ => lines.push(word.into()),
        }
    }
    lines.iter().map(|line| shorten(line, width)).collect()
}
