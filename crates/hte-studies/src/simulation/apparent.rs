//! The measures of one prognostic model on one dataset, as Groenwold and colleagues define them.
//!
//! They are taken 90,000 times and need no intervals, so they are counted here in one pass each.

use std::sync::LazyLock;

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
    let share = |high: &[f64], low: &[f64]| {
        let wrong = high.iter().zip(low).filter(|&(&h, &l)| (h >= THRESHOLD) & (l < THRESHOLD));
        wrong.count() as f64 / truth.len() as f64
    };
    Measures::new()
        .with("false_positive", share(predicted, truth))
        .with("false_negative", share(truth, predicted))
}

/// Adds those shares at every threshold of the [`CURVE`].
pub(super) fn with_curve(measures: Measures, predicted: &[f64], truth: &[f64]) -> Measures {
    let reached = |risk: f64| ((risk * STEP.recip()) as u32 as usize).min(STEPS);
    let mut counts = [[0_u32; STEPS + 1]; STEPS + 1];
    predicted.iter().zip(truth).for_each(|(&p, &t)| counts[reached(p)][reached(t)] += 1);
    let mut wrong = [[0; 2]; STEPS];
    for (given, counts) in counts.iter().enumerate() {
        for (needed, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
            let between = &mut wrong[given.min(needed)..given.max(needed)];
            between.iter_mut().for_each(|at| at[usize::from(needed > given)] += count);
        }
    }
    let named = CURVE.iter().flat_map(|(_, names)| names).zip(wrong.as_flattened());
    named.fold(measures, |measures, (name, &count)| {
        measures.with(name.as_str(), f64::from(count) / truth.len() as f64)
    })
}

/// Adds the accuracy of the `fitted` risks for the outcomes `y`, and the `rate` of the whole sample
/// over their mean.
pub(super) fn with_accuracy(measures: Measures, y: &[f64], fitted: &[f64], rate: f64) -> Measures {
    let (squares, sum) = y.iter().zip(fitted).fold((0., 0.), |(squares, sum), (y, risk)| {
        (squares + (y - risk) * (y - risk), sum + risk)
    });
    measures
        .with("brier", squares / y.len() as f64)
        .with("c_statistic", concordance(y, fitted))
        .with("observed_over_expected", rate * y.len() as f64 / sum)
}

/// The c-statistic of risks from 0 to 1, or NaN. Events are few, so only they are sorted, and a
/// table of where each thousandth of risk starts among them places every other patient at once.
fn concordance(y: &[f64], risks: &[f64]) -> f64 {
    const CELLS: usize = 1024;
    let cell = |risk: f64| ((risk * CELLS as f64) as u32 as usize).min(CELLS - 1);
    let mut events: Vec<f64> =
        y.iter().zip(risks).filter(|(y, _)| **y == 1.).map(|(_, &r)| r).collect();
    events.sort_unstable_by(f64::total_cmp);
    let (count, mut starts, mut next) = (events.len(), [0_u32; CELLS + 1], 0);
    for (at, end) in events.iter().map(|&risk| cell(risk)).chain([CELLS]).enumerate() {
        starts[next..=end].fill(at as u32);
        next = end + 1;
    }
    events.extend([f64::INFINITY; 2]);
    // Twice the number of events that score below a patient, ties counting half.
    let doubled = |risk: f64| {
        let (start, end) = (starts[cell(risk)] as usize, starts[cell(risk) + 1] as usize);
        let counted = |event: f64| usize::from(event < risk) + usize::from(event <= risk);
        let near = &events[start..end];
        // Nearly every cell has at most two events, which are counted without a branch.
        2 * start
            + match near.len() {
                ..=2 => counted(events[start]) + counted(events[start + 1]),
                _ => near.partition_point(|&e| e < risk) + near.partition_point(|&e| e <= risk),
            }
    };
    // The pairs of two events, each with itself included, add up to the square of their number.
    let discordant = risks.iter().map(|&risk| doubled(risk)).sum::<usize>() - count.pow(2);
    1. - discordant as f64 / (2 * count * (y.len() - count)) as f64
}
