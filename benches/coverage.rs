//! How often each metric's 95% interval holds its truth, as the table of `docs/metrics.md`.
//!
//! Run it with `cargo bench --bench coverage`, or give the number of replicates after `--`. The truth
//! is the figure's value in a million rows from the same population.

use hte::metrics::{BenefitPerformance, CStatistic, Evaluation, RiskPerformance, RuleGain};
use hte::resample::{Bootstrap, in_parallel};
use hte::solve::expit;
use hte::{Cohort, Context, Estimate, Frame, Result, Seed};
use rand::RngExt;
use rand_distr::StandardNormal;

#[derive(Clone, Copy, PartialEq)]
enum Scenario {
    /// Deaths in three trials that differ in risk, one of them randomised 3:1.
    Trials,
    /// A continuous outcome under sampling weights.
    Weighted,
    /// Two like rows per patient, treated by choice, with doubly robust scores.
    Clustered,
}

struct Row {
    trial: f64,
    propensity: f64,
    treated: bool,
    weight: f64,
    y: f64,
    /// Predictions that are somewhat too extreme, and a weaker rival.
    risk: f64,
    benefit: f64,
    rival: f64,
}

/// The rows of one patient.
fn patient(scenario: Scenario, rng: &mut impl RngExt) -> Vec<Row> {
    let [x, z, frailty, other]: [f64; 4] = std::array::from_fn(|_| rng.sample(StandardNormal));
    let trial = f64::from(rng.random_range(0..3));
    let propensity = match scenario {
        Scenario::Trials if trial == 2. => 0.75,
        Scenario::Clustered => 0.2 + 0.6 * expit(x),
        _ => 0.5,
    };
    let treated = rng.random_bool(propensity);
    let weight = if scenario == Scenario::Weighted { rng.random_range(0.3..2.) } else { 1. };
    let predictor = |arm: bool| 0.8 * x + 0.5 * trial - 1.2 - f64::from(arm) * (0.3 + 0.5 * z);
    let mean = |eta: f64| if scenario == Scenario::Weighted { eta + 5. } else { expit(eta) };
    let row = |_| {
        let truth = mean(predictor(treated) + 0.8 * frailty);
        let y = match scenario {
            Scenario::Weighted => truth + rng.sample::<f64, _>(StandardNormal),
            _ => rng.random_bool(truth).into(),
        };
        let (risk, gain) =
            (mean(1.3 * predictor(treated)), mean(predictor(false)) - mean(predictor(true)));
        Row {
            trial,
            propensity,
            treated,
            weight,
            y,
            risk,
            benefit: 1.5 * gain,
            rival: x + z + other,
        }
    };
    (0..if scenario == Scenario::Clustered { 2 } else { 1 }).map(row).collect()
}

type Figures = Vec<(&'static str, Option<Estimate>)>;

fn figures(
    scenario: Scenario,
    size: usize,
    bootstrap: Option<Bootstrap>,
    cx: &Context,
) -> Result<Figures> {
    let mut rng = cx.rng();
    let rows: Vec<Row> =
        std::iter::repeat_with(|| patient(scenario, &mut rng)).flatten().take(size).collect();
    let column = |of: fn(&Row) -> f64| rows.iter().map(of).collect::<Vec<_>>();
    let (cohort, treated) =
        (Cohort::adverse(Frame::empty(size), column(|r| r.y))?, rows.iter().map(|r| r.treated));
    let cohort = match scenario {
        Scenario::Trials => cohort.with_groups(column(|r| r.trial))?.randomised(treated)?,
        Scenario::Weighted => cohort.with_weights(column(|r| r.weight))?.randomised(treated)?,
        Scenario::Clustered => cohort
            .with_patients((0..size).map(|row| (row / 2) as f64).collect::<Vec<_>>())?
            .observational(treated)?
            .with_propensity(column(|r| r.propensity))?,
    };
    let risk = Evaluation::risk(&cohort, &column(|r| r.risk))?.context(cx);
    let mut benefit = Evaluation::benefit(&cohort, &column(|r| r.benefit))?.context(cx);
    if scenario == Scenario::Clustered {
        let residual =
            |r: &Row| (r.risk - r.y) / if r.treated { r.propensity } else { r.propensity - 1. };
        let scores: Vec<f64> = rows.iter().map(|r| r.benefit + residual(r)).collect();
        benefit = benefit.doubly_robust(&scores)?;
    }
    let rival = column(|r| r.rival);
    let others = [
        (
            "Net benefit at 20%",
            risk.decision_curve(&[0.2]).ok().map(|curve| curve[0].model.clone()),
        ),
        ("c-statistic, paired difference", risk.compare(&CStatistic, &rival).ok()),
        ("Gain of a rule, paired difference", Some(benefit.compare(&RuleGain::default(), &rival)?)),
    ];
    let benefit = bootstrap.into_iter().fold(benefit, Evaluation::bootstrap);
    Ok([of_risk(risk.performance(0.3)?), of_benefit(benefit.performance(0.)?), others.into()]
        .concat())
}

fn of_risk(all: RiskPerformance) -> Figures {
    let classes = all.classification;
    vec![
        ("c-statistic", Some(all.c_statistic)),
        ("Brier score", Some(all.brier)),
        ("Scaled Brier score", Some(all.scaled_brier)),
        ("Log loss", Some(all.log_loss)),
        ("O:E", Some(all.observed_over_expected)),
        ("Calibration intercept", Some(all.calibration.intercept)),
        ("Calibration slope", Some(all.calibration.slope)),
        ("E-average", Some(all.calibration.e_average)),
        ("E50", Some(all.calibration.e_50)),
        ("E90", Some(all.calibration.e_90)),
        ("Accuracy (exact)", classes.clone().map(|classes| classes.accuracy)),
        ("Sensitivity (exact)", classes.clone().map(|classes| classes.sensitivity)),
        ("PPV (exact)", classes.clone().map(|classes| classes.ppv)),
        ("Kappa", classes.clone().map(|classes| classes.kappa)),
        ("F1", classes.map(|classes| classes.f1)),
    ]
}

fn of_benefit(all: BenefitPerformance) -> Figures {
    let interaction = all.harm_and_benefit.overall.interaction;
    vec![
        ("Average benefit", Some(all.average.benefit)),
        ("Odds ratio", all.average.odds_ratio),
        ("Benefit in the top quartile", Some(all.quartiles[3].observed.benefit.clone())),
        ("Interaction, absolute", interaction.absolute.contrast),
        ("Interaction, relative", interaction.relative.and_then(|test| test.contrast)),
        ("AUC-benefit", Some(all.auc_benefit.area)),
        ("Δ-benefit at the median", Some(all.auc_benefit.curve[5].value.clone())),
        ("AUQC", Some(all.qini.area)),
        ("Qini area above random", Some(all.qini.above_random)),
        ("Qini curve at 20%", Some(all.qini.curve[20].value.clone())),
        ("AUTOC", Some(all.toc.area)),
        ("TOC at 20%", Some(all.toc.curve[19].value.clone())),
        ("c-for-benefit", all.c_for_benefit),
        ("Calibration intercept for benefit", Some(all.calibration.intercept)),
        ("Calibration slope for benefit", Some(all.calibration.slope)),
        ("E-average for benefit", Some(all.calibration.e_average)),
        ("E50 for benefit", Some(all.calibration.e_50)),
        ("E90 for benefit", Some(all.calibration.e_90)),
        ("Value of a rule", Some(all.rule.value)),
        ("Gain over treating none", Some(all.rule.gain_over_none)),
        ("Gain over treating all", Some(all.rule.gain_over_all)),
    ]
}

/// Each figure's name and coverage in percent. An interval that is undefined does not cover.
fn coverage(scenario: Scenario, replicates: usize) -> Result<Vec<(&'static str, String)>> {
    let cx = Context::new(Seed(1).nth(scenario as usize));
    let truths = figures(scenario, 1_000_000, Some(Bootstrap::new(1)), &cx)?;
    let samples =
        in_parallel("replicates", replicates, &cx, |_, cx| figures(scenario, 1000, None, cx))?;
    let cell = |at: usize, truth: f64| {
        let covers =
            |sample: &&Figures| sample[at].1.as_ref().is_some_and(|e| e.covers(truth) == Ok(true));
        format!("{:.1}", 100. * samples.iter().filter(covers).count() as f64 / replicates as f64)
    };
    let row = |(at, (name, truth)): (usize, (_, Option<Estimate>))| {
        (
            name,
            truth
                .and_then(|truth| truth.value().ok())
                .map(|truth| cell(at, truth))
                .unwrap_or_default(),
        )
    };
    Ok(truths.into_iter().enumerate().map(row).collect())
}

fn main() -> Result<()> {
    let replicates = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(1000);
    let (trials, weighted) =
        (coverage(Scenario::Trials, replicates)?, coverage(Scenario::Weighted, replicates)?);
    let clustered = coverage(Scenario::Clustered, replicates)?;
    println!("| figure | trials | weighted | clustered |\n| --- | --- | --- | --- |");
    for (((name, a), (_, b)), (_, c)) in trials.iter().zip(&weighted).zip(&clustered) {
        println!("| {name} | {a} | {b} | {c} |");
    }
    Ok(())
}
