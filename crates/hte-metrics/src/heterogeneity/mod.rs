//! The test of "everyone has the same benefit", and the modifiers that speak against it.

mod features;
mod null;
mod pieces;
mod redraw;
#[cfg(test)]
mod tests;

use hte_core::{
    Cohort, Context, Error, Estimate, Mean, Result, Scored, Scores, gather, range_without_outliers,
};
use hte_solve::quantile;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use features::{Feature, Features, Kind};
use null::Null;
use redraw::{Redraws, Statistic};

/// The scale on which a benefit is, or is not, the same for everyone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    /// The difference in risk or in mean, which is what matters for a decision.
    Absolute,
    /// The log odds ratio, for a binary outcome. Where it is the same for everyone, patients at
    /// higher risk still gain more in absolute terms.
    Relative,
}

/// The evidence that benefit differs between patients of the same trial or site.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Heterogeneity {
    /// The scale of the test and of every slope.
    pub scale: Scale,
    /// The p-value of "everyone has the same benefit", beside the slope of the leading modifier.
    pub test: Estimate,
    /// The covariates in their strongest forms, baseline risk and the strongest pairs, with
    /// the strongest evidence first.
    pub modifiers: Vec<Modifier>,
    /// Covariates that do not vary within trials, or have too few events behind them to test.
    pub untested: Vec<String>,
}

/// A characteristic that benefit may vary with.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Modifier {
    /// The form that was tested, such as `age`, `age > 70`, `sex = f`, `crp is missing` or `age * crp`.
    pub term: String,
    /// The covariates in it. Baseline risk has none.
    pub columns: Vec<String>,
    /// The gain in benefit where the term holds, or per standard deviation of a numeric one. The
    /// interval and the p-value are adjusted for all the terms that were tried.
    pub slope: Estimate,
    /// Whether the slope is per standard deviation.
    pub per_sd: bool,
    /// The studentised score, not adjusted.
    pub z: f64,
}

/// A term's log Bayes factor is this multiple of z², as if true modifiers had |z| near 2.5.
const SHARPNESS: f64 = 0.43;
/// The prior weight of many slight modifiers together. The single terms share the rest.
const MANY_SLIGHT: f64 = 0.08;
const PAIRS_SHOWN: usize = 3;

/// Tests whether benefit on `scale` is the same for everyone, and names the modifiers.
///
/// `means` are cross-fitted predictions of the outcome from covariates alone. They add power, and
/// in a randomised trial the absolute test keeps its level however poor they are.
///
/// Each term (a covariate as a line, a square or a step at a quartile; one of its 64 commonest levels;
/// its being missing; baseline risk; a product of two covariates) is centred within trial and gets a studentised score:
/// the sum of term × (treated − propensity) × residual from the constant effect. The statistic is a
/// weighted mean of the terms' Bayes factors. Its null distribution comes from drawing the arms
/// again as the study drew them: patient by patient, by whole clusters, or within pairs and blocks. That
/// stays right where events or clusters are few, and arms unequal. Values far outside the rest of their
/// column are pulled in to it.
pub fn heterogeneity(
    cohort: &Cohort,
    means: &(impl Scores<Mean> + ?Sized),
    scale: Scale,
    cx: &Context,
) -> Result<Heterogeneity> {
    let (cohort, means) = &as_tested(means.against(cohort)?, scale)?;
    let null = match scale {
        Scale::Absolute => Null::same_difference(cohort, means)?,
        Scale::Relative if cohort.outcome().binary => Null::same_odds_ratio(cohort, means)?,
        Scale::Relative => {
            return Err(Error::setting("the relative scale", "needs a binary outcome"));
        }
    };
    let (features, redraws) = (Features::new(cohort, means)?, Redraws::new(cohort, &null, cx)?);
    let batch = |batch: &[Feature]| {
        cx.check()?;
        Ok(redraws.statistics(batch.iter().map(|feature| null.centred(features.values(feature)))))
    };
    let statistics: Vec<_> = features.list.par_chunks(32).map(batch).collect::<Result<_>>()?;
    let tested = features.list.iter().zip(statistics.into_iter().flatten());
    let tested: Vec<_> =
        tested.filter_map(|(feature, statistic)| Some((feature, statistic?))).collect();

    let mut modifiers = vec![];
    let mut test = Estimate::undefined("no covariate has enough patients and events to be tested");
    if !tested.is_empty() {
        let evidence = Evidence::new(&tested);
        modifiers = evidence.modifiers(&tested, &features, cohort.outcome().sign());
        test = modifiers[0].slope.clone().with_p(evidence.p);
    }
    let covered: std::collections::HashSet<&String> =
        modifiers.iter().flat_map(|m| &m.columns).collect();
    let untested = cohort
        .covariates()
        .names()
        .iter()
        .filter(|name| !covered.contains(name))
        .cloned()
        .collect();
    Ok(Heterogeneity { scale, test, modifiers, untested })
}

/// The patients and their means. A difference is tested in everybody if their censored outcomes were
/// [completed](Cohort::completed). Those are bounded, and rare events among them are no outliers.
fn as_tested(scored: Scored, scale: Scale) -> Result<(Cohort, Vec<f64>)> {
    if scale == Scale::Absolute && scored.cohort.is_censored() {
        let completed = scored.cohort.completed();
        if !completed.is_censored() {
            return Ok((completed, scored.scores));
        }
    }
    without_outliers(with_outcomes_only(scored)?)
}

/// Leaves out lost patients, and lets the others stand for them.
fn with_outcomes_only(scored: Scored) -> Result<(Cohort, Vec<f64>)> {
    let cohort = &scored.cohort;
    let Some(observed) = cohort.observed() else { return Ok((scored.cohort, scored.scores)) };
    let rows: Vec<usize> = (0..cohort.len()).filter(|&row| observed[row]).collect();
    Ok((cohort.observed_weighted()?, gather(&scored.scores, &rows)))
}

/// Pulls outlying outcomes and predictions in to the rest, so that no one residual decides the test.
fn without_outliers((mut cohort, mut means): (Cohort, Vec<f64>)) -> Result<(Cohort, Vec<f64>)> {
    if cohort.outcome().binary {
        return Ok((cohort, means));
    }
    if let Some((low, high)) = range_without_outliers(cohort.y()) {
        let y = cohort.y().iter().map(|y| y.clamp(low, high)).collect();
        cohort = cohort.with_outcome(cohort.outcome().clone(), y)?;
    }
    if let Some((low, high)) = range_without_outliers(&means) {
        means.iter_mut().for_each(|mean| *mean = mean.clamp(low, high));
    }
    Ok((cohort, means))
}

/// The terms' weighted Bayes factors, on the log scale.
struct Evidence {
    log_priors: Vec<f64>,
    /// The p-value of their sum.
    p: f64,
    /// The largest of them in each redraw.
    largest: Vec<f64>,
}

impl Evidence {
    fn new(tested: &[(&Feature, Statistic)]) -> Self {
        let count =
            |kind| tested.iter().filter(|(feature, _)| feature.kind() == kind).count() as f64;
        let counts = Kind::ALL.map(count);
        let log_prior =
            |feature: &Feature| (feature.kind().prior() / counts[feature.kind() as usize]).ln();
        let log_priors: Vec<f64> = tested.iter().map(|(feature, _)| log_prior(feature)).collect();
        let sum_and_largest = |(draw, together): (usize, f64)| {
            let single = tested
                .iter()
                .zip(&log_priors)
                .map(|((_, s), prior)| prior + SHARPNESS * f64::from(s.z[draw]).powi(2));
            let together = MANY_SLIGHT.ln() + SHARPNESS * together.max(0.).powi(2);
            (log_sum_exp(single.clone().chain([together])), single.fold(f64::MIN, f64::max))
        };
        let (sums, mut largest): (Vec<f64>, Vec<f64>) =
            many_slight(tested).into_iter().enumerate().map(sum_and_largest).unzip();
        Self { log_priors, p: p_value(sums[0], &sums[1..]), largest: largest.split_off(1) }
    }

    /// A term is referred to the strongest term of each redraw. Its p-value is never below the test's.
    fn modifiers(
        &self,
        tested: &[(&Feature, Statistic)],
        features: &Features,
        sign: f64,
    ) -> Vec<Modifier> {
        let own =
            |at: usize| self.log_priors[at] + SHARPNESS * f64::from(tested[at].1.z[0]).powi(2);
        let mut order: Vec<usize> = (0..tested.len()).collect();
        order.sort_by(|&a, &b| own(b).total_cmp(&own(a)));
        let (mut seen, mut pairs) = (std::collections::HashSet::new(), 0);
        order.retain(|&at| {
            let columns = features.columns(tested[at].0);
            pairs += usize::from(columns.len() > 1);
            (columns.len() < 2 || pairs <= PAIRS_SHOWN) && seen.insert(columns)
        });
        let critical = quantile(&self.largest, 0.95).unwrap_or(f64::INFINITY);
        let modifier = |at: usize| {
            let (feature, statistic) = &tested[at];
            let z = sign * f64::from(statistic.z[0]);
            let reach = ((critical - self.log_priors[at]) / SHARPNESS).sqrt();
            let [slope, low, high] = [z, z - reach, z + reach].map(|z| z * statistic.se);
            let (term, per_sd) = features.describe(feature);
            let slope = Estimate::between(slope, low, high)
                .with_p(p_value(own(at), &self.largest).max(self.p));
            Modifier { term, columns: features.columns(feature), slope, per_sd, z }
        };
        order.into_iter().map(modifier).collect()
    }
}

/// The share of redraws that are as strong as what was observed. The margin makes sure that a redraw
/// which repeats the observed arms counts, despite rounding.
fn p_value(observed: f64, redrawn: &[f64]) -> f64 {
    let as_strong = redrawn.iter().filter(|&&redrawn| redrawn >= observed - 1e-4).count();
    (as_strong + 1) as f64 / (redrawn.len() + 1) as f64
}

/// The sum of the lines' z², as a normal score. The cube root of such a sum is close to normal.
fn many_slight(tested: &[(&Feature, Statistic)]) -> Vec<f64> {
    let lines = || tested.iter().filter(|(feature, _)| feature.kind() == Kind::Line);
    let root = |draw: usize| {
        lines().map(|(_, statistic)| f64::from(statistic.z[draw]).powi(2)).sum::<f64>().cbrt()
    };
    let roots: Vec<f64> = (0..tested[0].1.z.len()).map(root).collect();
    let (redrawn, count) = (&roots[1..], roots.len() as f64 - 1.);
    let mean = redrawn.iter().sum::<f64>() / count;
    let sd = (redrawn.iter().map(|root| (root - mean).powi(2)).sum::<f64>() / count).sqrt();
    roots.iter().map(|root| if sd > 0. { (root - mean) / sd } else { 0. }).collect()
}

fn log_sum_exp(logs: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = logs.clone().fold(f64::MIN, f64::max);
    largest + logs.map(|log| (log - largest).exp()).sum::<f64>().ln()
}
