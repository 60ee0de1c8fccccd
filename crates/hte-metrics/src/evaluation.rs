//! Scores, the patients they are for, and the settings under which they are judged.

use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use hte_core::{
    Benefit, Cohort, Context, Error, Estimate, Mean, Result, Scored, Scores, Undefined, Z_95,
    gather,
};
use hte_resample::{Bootstrap, Resamples, percentile_interval};
use hte_solve::systematic_sample;

use crate::Patients;
use crate::benefit::{Adjustment, Allowance, Arms};
use crate::influence::{Units, critical_value};
use crate::ranking::{Ranking, renumbered};

/// Predictions of `O` on a cohort, ready for any metric, curve or table.
///
/// Functions such as [`auc_benefit`](crate::auc_benefit) are short for [`estimate`](Self::estimate)
/// with the default settings. Intervals cover the performance of these predictions in new patients,
/// not that of a model fitted anew. For scores of benefit from several folds they are widened,
/// because each fold's outcomes have trained the other folds' models.
///
/// ```
/// use hte_core::{Cohort, Context, Frame, Seed};
/// use hte_metrics::{AucBenefit, Evaluation};
/// use hte_resample::Bootstrap;
///
/// // Treatment prevents the event, which only the upper half of the patients would have.
/// let treated = (0..200).map(|row| row % 2 == 0);
/// let died = (0..200).map(|row| f64::from(row >= 100 && row % 2 == 1));
/// let trial = Cohort::adverse(Frame::empty(200), died)?.randomised(treated)?;
/// let scores: Vec<f64> = (0..200).map(f64::from).collect();
///
/// let evaluation = Evaluation::benefit(&trial, &scores)?
///     .bootstrap(Bootstrap::new(500).by_arm())
///     .context(&Context::new(Seed(7)));
/// assert!(evaluation.value(&AucBenefit::default())? > 4000.);
/// assert!(evaluation.compare(&AucBenefit::default(), &[0.; 200])?.p() < Some(0.01));
/// assert_eq!(evaluation.harm_and_benefit(99.)?.overall.predicted_benefit.benefit.value()?, 1.);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Evaluation<O> {
    scored: Arc<Scored>,
    /// The cohort as it was given. Under a holdout, only some of its rows are scored.
    given: Cohort,
    pub(crate) bootstrap: Option<Bootstrap>,
    pub(crate) cx: Context,
    pub(crate) adjustment: Adjustment,
    pooled: bool,
    pub(crate) whole_ties: bool,
    pub(crate) weighted_percentiles: bool,
    /// Whether these are scores of benefit whose folds trained each other's models.
    pub(crate) cross_fitted: bool,
    pub(crate) intervals: bool,
    /// The arms and the standard error of their difference, once a metric of benefit has asked.
    arms: OnceLock<Result<(Arms, f64)>>,
    ranking: OnceLock<Arc<Ranking>>,
    units: OnceLock<Arc<Units>>,
    kind: PhantomData<fn() -> O>,
}

impl Evaluation<Mean> {
    /// Judges predicted risks, or predicted means of a continuous outcome.
    pub fn risk(
        cohort: &(impl Patients + ?Sized),
        scores: &(impl Scores<Mean> + ?Sized),
    ) -> Result<Self> {
        Self::new(cohort.to_cohort()?, scores)
    }
}

impl Evaluation<Benefit> {
    /// Judges predicted benefits, or any score that is higher where treatment should help more.
    pub fn benefit(
        cohort: &(impl Patients + ?Sized),
        scores: &(impl Scores<Benefit> + ?Sized),
    ) -> Result<Self> {
        let evaluation = Self::new(cohort.to_cohort()?, scores)?;
        let several = evaluation.has_several_folds();
        Ok(evaluation.cross_fitted(several))
    }

    /// Whether the folds trained each other's models. By default they did if there are several.
    pub fn cross_fitted(self, cross_fitted: bool) -> Self {
        Self { cross_fitted, ..self }
    }

    /// Whether figures that depend on the scores get intervals and tests, as they do by default.
    /// None would hold for a model's predictions of its own training rows.
    pub fn intervals(self, intervals: bool) -> Self {
        Self { intervals, ..self }
    }

    /// Whether the percentiles of the score follow the sampling weights. By default they count rows.
    /// Under weights that all but leave many rows out, whole groups would then weigh nothing.
    pub fn weighted_percentiles(self, weighted_percentiles: bool) -> Self {
        Self { weighted_percentiles, ranking: OnceLock::new(), ..self }
    }
}

impl<O> Evaluation<O> {
    fn new(given: Cohort, scores: &(impl Scores<O> + ?Sized)) -> Result<Self> {
        let evaluation = Self::of(scores.against(&given)?);
        Ok(Self { given, ..evaluation })
    }

    /// Judges `other` scores of the same rows in the same way.
    pub(crate) fn paired(&self, other: &(impl Scores<O> + ?Sized)) -> Result<Self> {
        let ours = self.cohort();
        let other =
            other.against(ours).or_else(|error| other.against(&self.given).or(Err(error)))?;
        if other.cohort.rows() != ours.rows() {
            return Err(Error::Mismatch("the two sets of scores are not for the same rows".into()));
        }
        let other = Self {
            adjustment: self.adjustment.clone(),
            whole_ties: self.whole_ties,
            weighted_percentiles: self.weighted_percentiles,
            cross_fitted: self.cross_fitted,
            ..Self::of(other)
        };
        Ok(if self.pooled { other.pooled() } else { other })
    }

    pub(crate) fn of(mut scored: Scored) -> Self {
        scored.folds = scored.folds.as_deref().map(renumbered);
        Self {
            given: scored.cohort.clone(),
            scored: Arc::new(scored),
            bootstrap: None,
            cx: Context::default(),
            adjustment: Adjustment::Allocation,
            pooled: false,
            whole_ties: false,
            weighted_percentiles: false,
            cross_fitted: false,
            intervals: true,
            arms: OnceLock::new(),
            ranking: OnceLock::new(),
            units: OnceLock::new(),
            kind: PhantomData,
        }
    }

    /// Takes the interval of every [`Metric`](crate::Metric), and of the curves of benefit, from this
    /// bootstrap.
    ///
    /// By default a metric with a sound formula for its error uses that. The others take 1,000
    /// resamples, or from 100,000 rows on fewer, down to 250.
    pub fn bootstrap(self, bootstrap: Bootstrap) -> Self {
        Self { bootstrap: Some(bootstrap), ..self }
    }

    /// Takes the seed, by default 0, and cancellation from `cx`.
    pub fn context(self, cx: &Context) -> Self {
        Self { cx: cx.clone(), ..self }
    }

    /// Ranks held-out scores across folds, not within them. That is biased against the model,
    /// because a fold's model has a level that moves against the fold left out.
    pub fn pooled(mut self) -> Self {
        if self.scored.folds.is_some() {
            (Arc::make_mut(&mut self.scored).folds, self.ranking) = (None, OnceLock::new());
        }
        Self { pooled: true, ..self }
    }

    /// The patients and their scores.
    pub fn scored(&self) -> &Scored {
        &self.scored
    }

    /// Many figures with their intervals, from one pass over the resamples.
    pub(crate) fn estimates(
        &self,
        figures: impl Fn(&[u32]) -> Vec<Figure> + Sync,
    ) -> Result<Vec<Estimate>> {
        if !self.intervals {
            let point = |figure: Figure| figure.map_or_else(Estimate::from, Estimate::point);
            return Ok(figures(&self.everyone()).into_iter().map(point).collect());
        }
        let values = figures(&self.everyone());
        let replicates = self.replicates(&values, figures)?;
        let interval = |(at, value)| percentile_interval(value, replicates.iter().map(|r| r[at]));
        Ok(values.into_iter().enumerate().map(interval).collect())
    }

    /// The `figures` of each resample, moved away from their `values` as far as few clusters demand.
    pub(crate) fn replicates(
        &self,
        values: &[Figure],
        figures: impl Fn(&[u32]) -> Vec<Figure> + Sync,
    ) -> Result<Vec<Vec<Option<f64>>>> {
        let resamples = self.resamples()?;
        let excess = self.expansion(&resamples) - 1.;
        let expanded = |(figure, value): (Figure, &Figure)| {
            let figure = figure.ok()?;
            Some(figure + excess * (figure - value.as_ref().ok()?))
        };
        resamples.map(|counts| figures(counts).into_iter().zip(values).map(expanded).collect())
    }

    /// How many times too narrow a percentile interval is where whole clusters are drawn. With k of
    /// them in effect, resamples have (k − 1) / k of the variance, and the tails of a normal
    /// distribution in place of Student's.
    fn expansion(&self, resamples: &Resamples) -> f64 {
        let (units, bound) = resamples.units();
        let mut weights = vec![0.; bound];
        units
            .iter()
            .enumerate()
            .for_each(|(row, &unit)| weights[unit] += self.cohort().weight(row));
        if weights.iter().filter(|&&weight| weight > 0.).count() == units.len() {
            return 1.;
        }
        let squares: f64 = weights.iter().map(|weight| weight * weight).sum();
        let of_units = (weights.iter().sum::<f64>().powi(2) / squares - 1.).max(1.);
        let arms = self.arms.get().and_then(|compared| compared.as_ref().ok());
        let freedom = arms.map_or(of_units, |(arms, _)| arms.freedom().min(of_units));
        (1. + of_units.recip()).sqrt() * critical_value(freedom) / Z_95
    }

    pub(crate) fn resamples(&self) -> Result<Resamples> {
        let by_size = Bootstrap::new((100_000_000 / self.cohort().len().max(1)).clamp(250, 1000));
        // Where arms are compared, a pair or small block is drawn whole.
        let in_blocks = self.arms.get().is_some() && self.cohort().blocks().is_some();
        let usual = if in_blocks { by_size.clustered() } else { by_size };
        self.bootstrap.unwrap_or(usual).resamples(self.cohort(), &self.cx)
    }

    pub(crate) fn has_several_folds(&self) -> bool {
        self.scored.folds.iter().flatten().any(|&fold| fold > 0)
    }

    pub(crate) fn adjusted(self, adjustment: Adjustment) -> Self {
        Self { adjustment, arms: OnceLock::new(), ..self }
    }

    /// The arms under this evaluation's adjustment.
    pub(crate) fn compared(&self) -> Result<&Arms> {
        self.with_error().map(|(arms, _)| arms)
    }

    fn with_error(&self) -> Result<&(Arms, f64)> {
        let compare = || {
            let arms = Arms::adjusted(self.cohort(), &self.adjustment)?;
            let se = if self.intervals { arms.average().se() } else { None };
            Ok((arms, se.unwrap_or(0.)))
        };
        self.arms.get_or_init(compare).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn allowance(&self) -> Allowance {
        match (self.intervals, self.cross_fitted) {
            (false, _) => Allowance::Withheld,
            (true, false) => Allowance::Fixed,
            (true, true) => Allowance::CrossFitted(self.with_error().map_or(0., |&(_, se)| se)),
        }
    }

    /// The counts of the cohort itself: each row once.
    pub(crate) fn everyone(&self) -> Vec<u32> {
        vec![1; self.cohort().len()]
    }

    pub(crate) fn cohort(&self) -> &Cohort {
        &self.scored.cohort
    }

    pub(crate) fn scores(&self) -> &[f64] {
        &self.scored.scores
    }

    pub(crate) fn ranking(&self) -> &Arc<Ranking> {
        let folds = self.scored.folds.as_deref();
        let weight = |row| if self.weighted_percentiles { self.cohort().weight(row) } else { 1. };
        self.ranking.get_or_init(|| Arc::new(Ranking::weighted(self.scores(), folds, weight)))
    }

    /// Numbers whose plain quantiles are the percentiles of `values`, one per row, among `rows`.
    pub(crate) fn for_percentiles(&self, values: &[f64], rows: &[usize]) -> Vec<f64> {
        if !self.weighted_percentiles {
            return gather(values, rows);
        }
        let mut rows = rows.to_vec();
        rows.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        let weights: Vec<f64> = rows.iter().map(|&row| self.cohort().weight(row)).collect();
        gather(values, &gather(&rows, &systematic_sample(&weights, rows.len())))
    }

    pub(crate) fn units(&self) -> &Arc<Units> {
        self.units.get_or_init(|| Arc::new(Units::of(self.cohort())))
    }
}

/// A number, or the reason why there is none.
pub(crate) type Figure = Result<f64, Undefined>;
