use hte_core::Estimate;
use roxmltree::Document;

use super::scale::Scale;
use super::*;
use crate::{Page, Table, Unit};

const HOSTILE: &str = "<script>\"&\u{1b}[2J";

/// One chart of each kind, all of whose text is `name` and whose numbers are `values`.
fn every_kind(name: &str, values: &[f64]) -> Vec<Chart> {
    let pairs = || values.iter().enumerate().map(|(at, &value)| (at as f64, value));
    let estimates: Vec<_> = values.iter().map(|&value| Estimate::normal(value, 1.)).collect();
    let estimated = || estimates.iter().enumerate().map(|(at, estimate)| (at as f64, estimate));
    let names = || Axis::categories(name, values.iter().map(|_| name));
    let first = values.first().copied().unwrap_or(f64::NAN);
    let continuous = Plot::new(Axis::linear(name), Axis::log(name))
        .line(name, pairs())
        .curve(name, estimated())
        .histogram(name, values, values.to_vec())
        .bins(name, pairs().map(|(x, y)| ((x, x + 1.), (y, y + 1.), y)))
        .marker(first, name)
        .reference(first)
        .diagonal();
    let named = Plot::new(names(), Unit::POINTS.axis(name))
        .bars(name, pairs())
        .estimates("b", estimated())
        .box_at("c", 0., [first; 5])
        .violin("d", 0., first, pairs());
    let forest = Forest::new(Axis::log(name)).reference(1.).sides(name, name).heading(name);
    let mut diagram = Diagram::default();
    for at in 0..=values.len() {
        diagram.node(name, Tone::Blue);
        diagram.arrow(0, at, name);
        diagram.arrow(at, 1, "");
    }
    vec![
        Panels::default().panel(name, continuous.clone()).panel(name, named.clone()).into(),
        continuous.into(),
        named.horizontal().into(),
        forest.rows(estimates.iter().map(|estimate| (name, estimate))).into(),
        HeatMap::new(names(), names(), Axis::linear(name), |x, _| Some(values[x])).into(),
        diagram.into(),
    ]
}

#[test]
fn any_text_and_numbers_give_well_formed_svg() {
    let odd = [f64::NAN, f64::INFINITY, -1e308, 1e308, 5e-324, 0., -1.];
    let sets = odd.iter().map(std::slice::from_ref).chain([&[][..], &[2., 2.], &odd]);
    for (values, name) in sets.zip([HOSTILE, &"long ".repeat(99), ""].into_iter().cycle()) {
        for chart in every_kind(name, values) {
            let svg = chart.to_svg(name);
            assert!(svg.starts_with(Chart::OPENING));
            let document = Document::parse(&svg).unwrap();
            assert!(document.descendants().all(|node| !node.has_tag_name("script")));
            let mut attributes = document.descendants().flat_map(|node| node.attributes());
            let broken =
                attributes.find(|a| a.value().contains("NaN") || a.value().contains("inf"));
            assert_eq!(broken, None, "{values:?}");
        }
    }
}

#[test]
fn text_stays_text_in_every_form() {
    let mut page = Page::new(HOSTILE);
    page.finding(HOSTILE);
    page.methods(HOSTILE);
    page.heading(HOSTILE);
    page.summary(|page| {
        page.table(Table::new(HOSTILE, [HOSTILE]).row([HOSTILE]));
        page.list([HOSTILE.into()]);
    });
    every_kind(HOSTILE, &[1., 2.])
        .into_iter()
        .for_each(|chart| page.figure("../A", HOSTILE, chart));
    assert!(!page.to_html().contains("<script") && !page.to_html().contains('\u{1b}'));
    assert!(
        page.to_text().contains(r#"<script>"&\u{1b}[2J"#) && !page.to_text().contains('\u{1b}')
    );
    assert_eq!(page.figures().map(|figure| figure.0).take(2).collect::<Vec<_>>(), ["a", "a-2"]);
}

#[test]
fn ticks_are_round_in_the_unit_shown() {
    let ticks = |axis: Axis, values: [f64; 2]| {
        let scale = Scale::fit(&axis, values, 5);
        scale.ticks.into_iter().map(|tick| tick.1).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(ticks(Unit::POINTS.axis("x"), [-0.052, 0.16]), "−5 0 5 10 15");
    assert_eq!(ticks(Axis::linear("x").mirrored(), [-0.2, 0.2]), "0.2 0.1 0 0.1 0.2");
    assert_eq!(ticks(Axis::log("x"), [0.2, 5.]), "0.2 0.5 1 2 5");
    assert_eq!(ticks(Axis::log("x"), [1e-4, 0.1]), "0.0001 0.001 0.01 0.1");
}

#[test]
fn an_estimate_stands_over_the_tick_of_its_value() {
    let rows = [("a", &Estimate::between(0.05, 0., 0.12)), ("b", &Estimate::undefined("one arm"))];
    let svg = Chart::from(Forest::new(Unit::POINTS.axis("Benefit")).rows(rows)).to_svg("");
    let document = Document::parse(&svg).unwrap();
    let symbols: Vec<_> =
        document.descendants().filter(|node| node.has_tag_name("circle")).collect();
    let text = |wanted| document.descendants().find(|node| node.text() == Some(wanted)).unwrap();
    assert_eq!(symbols.len(), 1);
    let ticks = ["4", "6"].map(|tick| text(tick).attribute("x").unwrap().parse::<f64>().unwrap());
    let x: f64 = symbols[0].attribute("cx").unwrap().parse().unwrap();
    assert!((x - (ticks[0] + ticks[1]) / 2.).abs() < 0.2);
    assert_eq!(text("5.0 (0.0 to 12.0)").attribute("x"), text("undefined").attribute("x"));
}
