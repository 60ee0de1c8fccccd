//! What the colours of a chart mean.

use super::Axis;
use super::canvas::{Chart, Type, rectangle, shorten, width_of};
use super::colour::{self, GREY, Ink, shade};
use super::layout::TickText;
use super::mark::Mark;
use super::plot::{Look, Plot};
use super::scale::Scale;

/// The series of one or more plots. A name has the same colour in all of them.
pub(super) struct Legend<'a> {
    entries: Vec<Entry<'a>>,
}

struct Entry<'a> {
    name: &'a str,
    ink: Ink,
    marks: Vec<&'a Mark>,
}

pub(super) fn guide() -> Ink {
    Ink::new(GREY, 1.1).dashed()
}

impl<'a> Legend<'a> {
    pub(super) fn of(plots: impl IntoIterator<Item = &'a Plot>) -> Self {
        let (mut entries, mut colours, mut guides) = (Vec::<Entry>::new(), 0, 0);
        for series in plots.into_iter().flat_map(|plot| &plot.series) {
            if let Some(entry) = entries.iter_mut().find(|entry| entry.name == series.name) {
                if entry.marks.iter().all(|mark| mark.layer() != series.mark.layer()) {
                    entry.marks.push(&series.mark);
                }
                continue;
            }
            let ink = match series.look {
                Look::Faint => continue,
                Look::Colour => {
                    colours += 1;
                    colour::series(colours - 1)
                }
                Look::Guide => {
                    guides += 1;
                    Ink { dash: ["5 4", "1.5 3", "9 3 2 3"][(guides - 1) % 3], ..guide() }
                }
            };
            entries.push(Entry { name: &series.name, ink, marks: vec![&series.mark] });
        }
        Self { entries }
    }

    pub(super) fn ink(&self, name: &str) -> Ink {
        self.entries.iter().find(|entry| entry.name == name).map_or_else(guide, |entry| entry.ink)
    }

    /// The named series, in rows no wider than `width`.
    pub(super) fn draw(&self, width: f64) -> Chart {
        let (mut chart, mut x, mut y) = (Chart::new(0., 0.), 0., 12.);
        for entry in self.entries.iter().filter(|entry| !entry.name.is_empty()) {
            let name = shorten(entry.name, width - 60.);
            let room = width_of(&name) + 42.;
            if x + room > width {
                (x, y) = (0., y + 18.);
            }
            entry.marks.iter().for_each(|mark| mark.draw_key(&mut chart, (x + 14., y), entry.ink));
            chart.text((x + 29., y), &name, Type::LEFT);
            x += room;
            (chart.width, chart.height) = (chart.width.max(x), y + 10.);
        }
        chart
    }
}

/// A strip of the shades from `low` to `high`, with `axis` under it.
pub(super) fn colour_bar(
    axis: &Axis,
    (low, high): (f64, f64),
    strength: impl Fn(f64) -> f64,
) -> Chart {
    let (left, length, steps) = (30., 260., 52);
    let scale = Scale::fit(&axis.clone().range(low, high), [], 4);
    let [low, high] = scale.ends();
    let mut chart = Chart::new(length + 2. * left, 0.);
    for step in 0..steps {
        let share = f64::from(step) / f64::from(steps);
        // Each shade reaches to the end, under the later ones, so that no seams show.
        let corners = rectangle((left + share * length, 4.), (left + length, 14.));
        chart.area(&corners, &shade(strength(low + share * (high - low))), 1.);
    }
    let text = TickText::fit(&scale, length, false);
    chart.height = text.draw(&mut chart, &scale, &axis.label, (left, 14.), length);
    chart
}
