//! The report of an uplift study.

mod doses;

use hte_core::{Estimate, Outcome};
use hte_metrics::CurvePoint;
use hte_studies::{Nesting, PatientOrder, UpliftFigures, UpliftResult, UpliftSettings};

use crate::chart::{Axis, Panels, Plot};
use crate::words::counted;
use crate::{Page, Report, Table, Unit, sections};

/// Picks one figure of a study.
type Pick = fn(&UpliftFigures) -> Option<&Estimate>;

impl Report for UpliftResult {
    fn page(&self) -> Page {
        let outcome = &self.overview.data.outcome;
        let mut page = Page::new("Uplift study");
        finding(&mut page, self);
        sections::curves(&mut page, &self.overview);
        page.heading("Ordering patients by benefit");
        page.summary(|page| page.table(areas(self)));
        qini(&mut page, &self.performance, outcome);
        deciles(&mut page, &self.performance, outcome);
        page.heading("The outcome models");
        page.summary(|page| page.table(accuracy(self)));
        page.table(response_types(&self.performance));
        page.table(sections::arms_table("The arms.", &[("All", &self.arms)], outcome));
        if let Some(doses) = &self.doses {
            doses::split(&mut page, doses);
            doses::sensitivity(&mut page, &self.sensitivity, outcome);
        }
        if let Some(adjustment) = &self.adjustment {
            sections::adjustment(&mut page, adjustment, outcome);
        }
        page.heading("Patients");
        sections::baseline(&mut page, "The covariates, before any weighting.", &self.baseline);
        page.methods(methods(&self.settings));
        sections::overview(&mut page, &self.overview);
        page
    }
}

fn finding(page: &mut Page, result: &UpliftResult) {
    sections::average(page, &result.overview);
    let unit = Unit::benefit(&result.overview.data.outcome);
    let gain = &result.performance.uplift.above_random;
    let verdict = match gain.interval() {
        Ok((low, _)) if low > 0. => {
            "The uplift model orders new patients by benefit better than chance"
        }
        Ok(_) => "There is no clear evidence that the uplift model orders new patients by benefit",
        Err(_) => "The data cannot tell whether the uplift model orders new patients by benefit",
    };
    page.finding(format!(
        "{verdict}: its area under the Qini curve, less that of random order, is {}.",
        unit.prose(gain)
    ));
}

/// A row for each figure that applies: as held out, and as the bootstrap samples' mean.
fn both_ways(result: &UpliftResult, caption: &str, unit: &Unit, rows: &[(&str, Pick)]) -> Table {
    let row = |&(name, pick): &(&str, Pick)| {
        let (held_out, resampled) = pick(&result.performance).zip(pick(&result.bootstrap))?;
        Some([name.to_owned(), unit.estimate(held_out), unit.estimate(resampled)])
    };
    Table::new(caption, ["", "Held out (95% CI)", "Bootstrap mean (percentiles)"])
        .rows(rows.iter().filter_map(row))
}

fn areas(result: &UpliftResult) -> Table {
    let unit = Unit::benefit(&result.overview.data.outcome);
    let rows: [(&str, Pick); 9] = [
        ("Uplift model", |f| Some(&f.uplift.auqc)),
        ("Worst prognosis first", |f| Some(&f.worst_first.auqc)),
        ("Best prognosis first", |f| Some(&f.best_first.auqc)),
        ("Random order", |f| Some(&f.random)),
        ("Every outcome known", |f| f.optimal.as_ref()),
        ("Uplift minus random", |f| Some(&f.uplift.above_random)),
        ("Uplift minus worst first", |f| Some(&f.over_risk_model[0])),
        ("Uplift minus best first", |f| Some(&f.over_risk_model[1])),
        ("AUTOC of the uplift model", |f| Some(&f.uplift.autoc)),
    ];
    both_ways(result, &format!("{}.", unit.label("Area under the Qini curve")), &unit, &rows)
}

fn accuracy(result: &UpliftResult) -> Table {
    let measure = if result.overview.data.outcome.binary { "AUROC" } else { "R²" };
    let rows: [(&str, Pick); 3] = [
        ("Controls' model", |f| Some(&f.discrimination.control)),
        ("Treated's model", |f| Some(&f.discrimination.treated)),
        ("Risk model, both arms", |f| Some(&f.discrimination.risk_model)),
    ];
    both_ways(result, &format!("{measure} of each model."), &Unit::RATIO, &rows)
}

fn qini(page: &mut Page, figures: &UpliftFigures, outcome: &Outcome) {
    let heights = |curve: &[CurvePoint]| -> Vec<(f64, f64)> {
        curve.iter().map(|point| (point.at, point.value.value().unwrap_or(f64::NAN))).collect()
    };
    let curve = &figures.uplift.curve;
    let axes = || {
        let shares = Unit::PERCENT.axis("Patients treated").range(0., 1.);
        Plot::new(shares, Unit::benefit(outcome).axis("Gain"))
    };
    let random = || [(0., 0.), (1., 2. * figures.random.value().unwrap_or(f64::NAN))];
    let band = |name, order: &PatientOrder| {
        axes().curve(name, sections::points(&order.curve)).guide("Random order", random())
    };
    let plot = band("Uplift model", &figures.uplift)
        .line("Worst prognosis first", heights(&figures.worst_first.curve))
        .line("Best prognosis first", heights(&figures.best_first.curve));
    let caption = "Qini curves: the gain to the whole cohort from treating only a share of it, in \
                   each order. The band is the uplift model's 95% interval.";
    page.figure("qini", caption, plot);
    let mut panels = Panels::default()
        .panel("Worst prognosis first", band("Risk model", &figures.worst_first))
        .panel("Best prognosis first", band("Risk model", &figures.best_first));
    if figures.optimal.is_some() {
        let optimal = curve.iter().map(|point| point.at).zip(&figures.optimal_curve);
        let plot = band("Uplift model", &figures.uplift).curve("Every outcome known", optimal);
        panels = panels.panel("The ceiling", plot);
    }
    page.figure("qini-benchmarks", "The benchmarks, with 95% bands.", panels);
}

fn deciles(page: &mut Page, figures: &UpliftFigures, outcome: &Outcome) {
    let plot = |order: &PatientOrder| {
        let tenths = Axis::categories("Decile", (1..=10).map(|tenth| tenth.to_string()));
        let places = || (0..10).map(f64::from);
        Plot::new(tenths, Unit::benefit(outcome).axis("Observed benefit"))
            .reference(0.)
            .estimates("Joint deciles", places().zip(&order.deciles))
            .estimates("Deciles within each arm", places().zip(&order.deciles_within_arms))
    };
    let caption = "Observed benefit by decile of predicted benefit, the highest first, with 95% \
                   intervals. A useful model falls from left to right.";
    page.figure("deciles", caption, plot(&figures.uplift));
    let caption = "Observed benefit by decile of the risk model, the worst prognosis first.";
    page.figure("deciles-by-risk", caption, plot(&figures.worst_first));
}

fn response_types(figures: &UpliftFigures) -> Table {
    let caption =
        "Predicted response types. An outcome counts as good if it is more likely than not.";
    let rows = figures.response_types.iter();
    Table::new(caption, ["Type", &Unit::PERCENT.label("Patients")])
        .rows(rows.map(|(kind, share)| [kind.name().to_owned(), Unit::PERCENT.estimate(share)]))
}

fn methods(
    UpliftSettings { learner, split, nesting, complete_cases, .. }: &UpliftSettings,
) -> String {
    let Nesting { resamples, populations, splits, split: inner } = *nesting;
    let (balanced, draws) = match populations {
        0 => ("weighted by the inverse probability of their arm", String::new()),
        _ => (
            "drawn into a pseudo-population",
            format!(" and {} for each", counted(populations, "draw")),
        ),
    };
    format!(
        "{}Benefit was predicted as the difference between two outcome models ({learner}), one for \
         each arm, and held out by {split}. Patients were split first, and the training patients \
         then {balanced}. Beside the held-out figures stand those of {} of the patients, in each \
         of which the models were refitted with {} ({inner}){draws}; the propensities were held fixed.",
        if *complete_cases { "Only complete cases were analysed. " } else { "" },
        counted(resamples, "bootstrap sample"),
        counted(splits, "split"),
    )
}
