//! The measures of one prognostic model on one dataset, as Groenwold and colleagues define them.
//!
//! They are taken 90,000 times, so none has an interval of its own.

use std::sync::LazyLock;

use hte_metrics::{CStatistic, Evaluation};
use hte_resample::Measures;

/// The treatment thresholds are 1, 2, … `STEPS` times this.
const STEP: f64 = 0.025;
const STEPS: usize = 20;
/// The threshold of the paper's tables.
const THRESHOLD: f64 = 0.1;

/// Each threshold, with the names of its false positives and false negatives.
pub(super) static CURVE: LazyLock<Vec<(f64, [String; 2])>> = LazyLock::new(|| {
    let named = |at: f64| (at, ["positive", "negative"].map(|way| format!("false_{way} at {at}")));
    (1..=STEPS).map(|step| named(step as f64 / STEP.recip())).collect()
});

/// The shares of all patients who are wrongly treated and wrongly left untreated at 10%.
pub(super) fn decisions(predicted: &[f64], truth: &[f64]) -> Measures {
    Measures::new()
        .with("false_positive", share_across(THRESHOLD, predicted, truth))
        .with("false_negative", share_across(THRESHOLD, truth, predicted))
}

/// Adds those shares at every threshold of the [`CURVE`].
pub(super) fn with_curve(measures: Measures, predicted: &[f64], truth: &[f64]) -> Measures {
    CURVE.iter().fold(measures, |measures, (threshold, [positive, negative])| {
        measures
            .with(positive.as_str(), share_across(*threshold, predicted, truth))
            .with(negative.as_str(), share_across(*threshold, truth, predicted))
    })
}

/// The share of patients whose risk in `high` reaches the `threshold` while that in `low` does not.
fn share_across(threshold: f64, high: &[f64], low: &[f64]) -> f64 {
    let across = high.iter().zip(low).filter(|&(&h, &l)| (h >= threshold) & (l < threshold));
    across.count() as f64 / high.len() as f64
}

/// Adds the accuracy of the `fitted` risks for the outcomes `y`, and the `rate` of the whole sample
/// over their mean.
pub(super) fn with_accuracy(measures: Measures, y: &[f64], fitted: &[f64], rate: f64) -> Measures {
    let (squares, sum) = y.iter().zip(fitted).fold((0., 0.), |(squares, sum), (y, risk)| {
        (squares + (y - risk) * (y - risk), sum + risk)
    });
    let concordance = Evaluation::risk(y, fitted).and_then(|risks| risks.value(&CStatistic));
    measures
        .with("brier", squares / y.len() as f64)
        .with("c_statistic", concordance.unwrap_or(f64::NAN))
        .with("observed_over_expected", rate * y.len() as f64 / sum)
}
