//! The value of any metric, its interval and paired comparisons.

use hte_core::{Estimate, Result, Scores};
use hte_resample::percentile_interval;

use crate::benefit::{UNBOUNDED, doubled_towards};
use crate::evaluation::Figure;
use crate::{Evaluation, Metric, Statistic};

impl<O> Evaluation<O> {
    /// The metric's value alone, without resampling. It is an error if that is undefined.
    pub fn value(&self, metric: &impl Metric<O>) -> Result<f64> {
        Ok(self.point(metric)?.value()?)
    }

    /// The metric with its 95% interval.
    pub fn estimate(&self, metric: &impl Metric<O>) -> Result<Estimate> {
        let influence = if self.bootstrap.is_none() { metric.influence(self)? } else { None };
        let figure = match influence {
            Some(influence) => influence.estimate(),
            None => {
                let (value, replicates) = self.replicate(&metric.prepare(self)?)?;
                percentile_interval(value, replicates)
            }
        };
        if let Some(chance) = metric.chance().filter(|_| self.has_several_folds()) {
            return Ok(doubled_towards(chance, figure, metric.bounds()));
        }
        Ok(self.allowance().figure(figure, metric.loading(self), metric.bounds()))
    }

    /// The metric of these scores less that of the `other` scores for the same patients, with the
    /// paired interval and two-sided test. For the c-statistic this is DeLong's test.
    pub fn compare(
        &self,
        metric: &impl Metric<O>,
        other: &(impl Scores<O> + ?Sized),
    ) -> Result<Estimate> {
        let other = self.paired(other)?;
        let loading = metric.loading(self) - metric.loading(&other);
        Ok(self.allowance().figure(self.difference(metric, &other)?, loading, UNBOUNDED))
    }

    fn difference(&self, metric: &impl Metric<O>, other: &Self) -> Result<Estimate> {
        if self.bootstrap.is_none()
            && let Some((ours, theirs)) = metric.influence(self)?.zip(metric.influence(other)?)
        {
            return Ok(ours.minus(&theirs).tested());
        }
        let (ours, theirs) = (metric.prepare(self)?, metric.prepare(other)?);
        let difference: Statistic = Box::new(|counts| Ok(ours(counts)? - theirs(counts)?));
        let (value, replicates) = self.replicate(&difference)?;
        let p = percentile_p(&replicates);
        let estimate = percentile_interval(value, replicates);
        Ok(if estimate.interval().is_ok() { estimate.with_p(p) } else { estimate })
    }

    pub(crate) fn point(&self, metric: &impl Metric<O>) -> Result<Estimate> {
        Ok(metric.prepare(self)?(&self.everyone()).map_or_else(Estimate::from, Estimate::point))
    }

    /// The statistic on the cohort and, if it is defined there, on each resample.
    fn replicate(&self, statistic: &Statistic) -> Result<(Figure, Vec<Option<f64>>)> {
        let value = statistic(&self.everyone());
        if value.is_err() || !self.intervals {
            return Ok((value, vec![]));
        }
        let replicates =
            self.replicates(std::slice::from_ref(&value), |counts| vec![statistic(counts)])?;
        Ok((value, replicates.concat()))
    }
}

/// Twice the share of replicates on the rarer side of 0, so that the test agrees with the interval.
fn percentile_p(replicates: &[Option<f64>]) -> f64 {
    let count = |side: fn(&&f64) -> bool| replicates.iter().flatten().filter(side).count() as f64;
    let rarer = count(|&&r| r <= 0.).min(count(|&&r| r >= 0.));
    (2. * (rarer + 1.) / (count(|r| r.is_finite()) + 1.)).min(1.)
}
