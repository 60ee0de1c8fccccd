//! Every kind of figure, as a browser draws it.

use std::path::Path;
use std::process::Command;

use hte_core::{Categorical, Cohort, Frame, Result, Seed};
use hte_metrics::{By, Evaluation, SubgroupBy, missingness, z_profiles};
use hte_report::chart::{Axis, Diagram, Plot, Tone};
use hte_report::{Page, Unit, sections};
use rand::RngExt;

const LONG: &str = "C-reactive protein at admission, measured in the emergency department (mg/L)";
const HOSTILE: &str = "<script>document.title = 'ran'</script>";

/// Lists the text that leaves its figure, or runs into other text, in the page's title.
const INSPECTION: &str = r#"<script>
const faults = [];
for (const figure of document.querySelectorAll("figure")) {
  const frame = figure.querySelector("svg").getBoundingClientRect();
  const texts = [...figure.querySelectorAll("text")].filter((text) => text.textContent);
  const boxes = texts.map((text) => text.getBoundingClientRect());
  const level = (i) => !texts[i].getAttribute("transform")?.includes("45 ");
  boxes.forEach((a, i) => {
    const out = a.left < frame.left - 1 || a.right > frame.right + 1 || a.top < frame.top - 1 || a.bottom > frame.bottom + 1;
    const hit = boxes.some((b, j) => j < i && level(i) && level(j) && Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2);
    if (out || hit) faults.push(figure.id + ": " + texts[i].textContent);
  });
}
document.title += ", " + document.querySelectorAll("figure").length + " figures, faults: [" + faults + "]";
</script>"#;

/// Six sites, one of them tiny, with each patient's true risk and benefit.
fn trial() -> Result<(Cohort, Vec<f64>, Vec<f64>)> {
    let (rows, mut rng) = (1500, Seed(1).rng());
    let mut uniform = || (0..rows).map(|_| rng.random()).collect::<Vec<f64>>();
    let (age, marker, chance) = (uniform(), uniform(), uniform());
    let risk: Vec<f64> = age.iter().map(|age| 0.2 + 0.5 * age * age).collect();
    let benefit: Vec<f64> = marker.iter().map(|marker| 0.25 * marker - 0.08).collect();
    let y =
        (0..rows).map(|row| f64::from(chance[row] < risk[row] - (row % 2) as f64 * benefit[row]));
    let sites = ["North", "South", "Ünïcode 病院", HOSTILE, LONG];
    let site = |row: usize| if row < 6 { "Tiny" } else { sites[row / 2 % 5] };
    let gappy = (0..rows)
        .map(|row| if site(row) == "South" || row % 7 == 0 { f64::NAN } else { chance[row] });
    let covariates = Frame::new([("age", age), (LONG, marker), (HOSTILE, gappy.collect())])?;
    let cohort =
        Cohort::adverse(covariates, y)?.with_groups(Categorical::new((0..rows).map(site)))?;
    Ok((cohort.randomised((0..rows).map(|row| row % 2 == 1))?, risk, benefit))
}

fn add_metrics(page: &mut Page) -> Result<()> {
    let (cohort, risk, benefit) = trial()?;
    let (outcome, ranked) = (cohort.outcome(), Evaluation::benefit(&cohort, &benefit)?);
    sections::benefit_performance(page, &ranked.performance(0.)?, outcome);
    let by = [SubgroupBy::column("age"), SubgroupBy::column(LONG)];
    sections::subgroups(page, &ranked.arms()?.subgroups(&by)?, outcome);
    let advice =
        benefit.iter().map(|&b| if b > 0. { "Predicted benefit" } else { "Predicted harm" });
    sections::z_scores(
        page,
        "advice",
        &z_profiles(&cohort, By::Labels(&Categorical::new(advice)))?,
    );
    sections::missingness(page, &missingness(&cohort, By::Group)?);
    let flat = Evaluation::risk(&cohort, &benefit.iter().map(|b| 0.4 - b).collect::<Vec<_>>())?;
    let performances =
        [Evaluation::risk(&cohort, &risk)?.performance(0.5)?, flat.performance(0.5)?];
    sections::risk_performance(
        page,
        &[("By age", &performances[0]), (LONG, &performances[1])],
        outcome,
    );
    let thresholds: Vec<f64> = (1..20).map(|step| f64::from(step) / 25.).collect();
    sections::wrong_decisions(page, &[("By marker", &flat.wrong_decisions(&risk, &thresholds)?)]);
    Ok(())
}

fn add_charts(page: &mut Page) {
    let edges: Vec<f64> = (0..=20).map(|step| f64::from(step) / 20.).collect();
    let bell = |x: f64, middle: f64| (-20. * (x - middle).powi(2)).exp();
    let overlap = Plot::new(Axis::linear("Propensity"), Unit::PERCENT.axis("Patients"))
        .histogram("Treated", &edges, edges.iter().map(|&x| bell(x, 0.6) / 8.))
        .histogram("Control", &edges, edges.iter().map(|&x| -bell(x, 0.3) / 8.));
    page.figure("overlap", "Histograms.", overlap);
    let cells = edges.iter().flat_map(|&x| edges.iter().map(move |&y| (x, y)));
    let bins = cells.map(|(x, y)| {
        ((x, x + 0.05), (y, y + 0.05), (40. * bell(x, 0.5) * bell(y, 1. - x)).floor())
    });
    let doses = Plot::new(Axis::linear(LONG), Axis::linear(LONG)).bins("Patients", bins);
    page.figure("doses", "Bins.", doses.line("Split", [(0., 0.2), (1., 0.9)]));
    let paths = (0..10).fold(Plot::new(Axis::log("λ"), Axis::linear("Weight")), |plot, k| {
        let weight = |x: f64| (1. - x - f64::from(k) / 12.).max(0.) * f64::from(1 - 2 * (k % 2));
        plot.line(
            &format!("covariate {k}"),
            edges.iter().map(|&x| (1e-4 * 1e3f64.powf(x), weight(x))),
        )
    });
    page.figure("paths", "Lines.", paths.reference(0.));
    let names = Axis::categories("Covariate", (0..24).map(|k| format!("covariate number {k}")));
    let bars = Plot::new(names, Axis::linear("Importance"))
        .bars("", (0..24).map(|k| (k.into(), 1. / f64::from(k + 1))));
    page.figure("bars", "Bars.", bars);
    let mut graph = Diagram::default();
    let nodes = [
        ("Year", Tone::Green),
        (LONG, Tone::Green),
        ("Frailty", Tone::Dashed),
        ("Treatment", Tone::Blue),
        ("Pressure", Tone::Plain),
        ("Outcome", Tone::Orange),
    ];
    let nodes = nodes.map(|(name, tone)| graph.node(name, tone));
    for (from, to) in [(0, 3), (0, 5), (1, 3), (1, 5), (2, 1), (2, 5), (3, 4), (4, 5), (3, 5)] {
        graph.arrow(nodes[from], nodes[to], if from == 4 { "yes" } else { "" });
    }
    page.figure("graph", "Boxes and arrows.", graph);
}

#[test]
#[ignore = "needs chromium on PATH"]
fn no_text_is_cut_off_overlaps_or_runs() -> Result<(), Box<dyn std::error::Error>> {
    let mut page = Page::new("Gallery");
    page.finding(HOSTILE);
    add_metrics(&mut page)?;
    add_charts(&mut page);
    // The page's own policy forbids every script, the inspection included.
    let html = page.to_html().replace("Content-Security-Policy", "none") + INSPECTION;
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("gallery.html");
    std::fs::write(&file, html)?;

    let profile = tempfile::tempdir()?;
    let root = Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n");
    let output = Command::new("chromium")
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
        .args(["--disable-background-networking", "--disable-component-update", "--dump-dom"])
        .args(root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", profile.path().display()))
        .args(["--window-size=1100,900".as_ref(), file.as_os_str()])
        .output()?;
    let dom = String::from_utf8(output.stdout)?;
    let title = dom.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    let clean = format!("Gallery, {} figures, faults: []", page.figures().count());
    assert_eq!(title.map(|title| title.0), Some(clean.as_str()));
    Ok(())
}
