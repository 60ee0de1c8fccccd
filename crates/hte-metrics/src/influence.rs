//! Standard errors by linearisation, which respect weights and clusters.

use hte_core::{Cohort, Error, Estimate, Result, Z_95, two_sided_p};
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::ranking::renumbered;

/// From so many degrees of freedom on, Student's distribution is taken to be the normal one.
pub(crate) const MANY_DEGREES: f64 = 5000.;

/// A figure with each independent unit's share of its error.
///
/// A [`Metric`](crate::Metric) that gives one gets intervals and paired tests without a bootstrap.
#[derive(Debug, Clone)]
pub struct Influence {
    pub(crate) value: f64,
    /// One entry per unit, in rising order of unit. The variance is the sum of their squares.
    parts: Vec<(usize, f64)>,
    /// Variance that is independent of every unit's part.
    extra: f64,
    pub(crate) freedom: f64,
    range: Range,
}

/// The values that a figure can take, to which its interval keeps.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Range {
    /// The interval is cut off at these bounds.
    Between(f64, f64),
    /// The interval is symmetric in the logarithm.
    Positive,
}

impl Influence {
    /// The mean of one value per row of `cohort`, under its sampling weights.
    pub fn of_mean(cohort: &Cohort, values: &[f64]) -> Result<Self> {
        cohort.check_length("values", values.len())?;
        let terms = values.iter().enumerate().map(|(row, &value)| (row, cohort.weight(row), value));
        let mean = Units::of(cohort)
            .mean(terms)
            .ok_or_else(|| Error::TooFew("there are no rows".into()))?;
        Ok(mean.influence)
    }

    pub(crate) fn new(value: f64, mut parts: Vec<(usize, f64)>, freedom: f64) -> Self {
        merge(&mut parts, |sum, part| *sum += *part);
        Self { value, parts, extra: 0., freedom, range: Range::Between(f64::MIN, f64::MAX) }
    }

    /// A figure whose error is independent of every other's.
    pub(crate) fn independent(value: f64, variance: f64) -> Self {
        Self::new(value, vec![], f64::INFINITY).plus_variance(variance)
    }

    /// The delta method: `value` is a function of the `terms`, each given with its derivative.
    /// The degrees of freedom are Satterthwaite's.
    pub(crate) fn combine<'a>(
        value: f64,
        terms: impl IntoIterator<Item = (f64, &'a Self)>,
    ) -> Self {
        let (mut parts, mut extra, mut variances) = (vec![], 0., vec![]);
        for (slope, term) in terms {
            parts.extend(term.parts.iter().map(|&(unit, part)| (unit, slope * part)));
            extra += slope * slope * term.extra;
            variances.push((slope * slope * term.variance(), term.freedom));
        }
        let total: f64 = variances.iter().map(|term| term.0).sum();
        let spread: f64 = variances.iter().map(|(part, df)| (part / total).powi(2) / df).sum();
        let mut combined = Self::new(value, parts, f64::INFINITY).plus_variance(extra);
        if spread > 0. {
            combined.freedom = spread.recip().min(combined.parts.len() as f64 - 1.).max(1.);
        }
        combined
    }

    pub(crate) fn minus(&self, other: &Self) -> Self {
        Self::combine(self.value - other.value, [(1., self), (-1., other)])
    }

    pub(crate) fn over(&self, other: &Self) -> Self {
        let ratio = self.value / other.value;
        Self::combine(ratio, [(1. / other.value, self), (-ratio / other.value, other)])
    }

    pub(crate) fn plus_variance(self, variance: f64) -> Self {
        Self { extra: self.extra + variance, ..self }
    }

    pub(crate) fn within(self, range: Range) -> Self {
        Self { range, ..self }
    }

    pub(crate) fn variance(&self) -> f64 {
        self.extra + self.parts.iter().map(|(_, part)| part * part).sum::<f64>()
    }

    /// The figure with its 95% interval.
    pub fn estimate(&self) -> Estimate {
        let (value, se) = (self.value, self.variance().sqrt());
        if !se.is_finite() {
            return Estimate::point(value)
                .without_interval("there are too few patients or clusters");
        }
        let reach = critical_value(self.freedom) * se;
        let (low, high) = match self.range {
            Range::Between(least, most) => ((value - reach).max(least), (value + reach).min(most)),
            Range::Positive => (value * (-reach / value).exp(), value * (reach / value).exp()),
        };
        Estimate::between(value, low, high).with_se(se)
    }

    /// The estimate with the two-sided test of "the figure is 0".
    pub(crate) fn tested(&self) -> Estimate {
        let statistic = if self.value == 0. { 0. } else { self.value / self.variance().sqrt() };
        let estimate = self.estimate();
        if !statistic.is_finite() || estimate.interval().is_err() {
            return estimate;
        }
        let p = student(self.freedom).map(|student| 2. * student.sf(statistic.abs()));
        estimate.with_p(p.unwrap_or_else(|| two_sided_p(statistic)))
    }

    /// The [tested](Self::tested) estimate of a figure that was picked from so many `candidates`.
    pub(crate) fn tested_among(&self, candidates: usize) -> Estimate {
        let tested = self.tested();
        let Some((se, p)) = tested.se().zip(tested.p()).filter(|_| candidates > 1) else {
            return tested;
        };
        let reach = simultaneous_critical_value(self.freedom, candidates) * se;
        let widened = Estimate::between(self.value, self.value - reach, self.value + reach);
        widened.with_se(se).with_p((p * candidates as f64).min(1.))
    }
}

fn student(freedom: f64) -> Option<StudentsT> {
    StudentsT::new(0., 1., freedom.max(1.)).ok().filter(|_| freedom < MANY_DEGREES)
}

/// How many standard errors a 95% interval reaches to each side, with so many degrees of `freedom`.
pub fn critical_value(freedom: f64) -> f64 {
    student(freedom).map_or(Z_95, |student| student.inverse_cdf(0.975))
}

/// The same for intervals that hold for all of so many `figures` at once, by Bonferroni's rule.
fn simultaneous_critical_value(freedom: f64, figures: usize) -> f64 {
    let student = StudentsT::new(0., 1., freedom.clamp(1., MANY_DEGREES));
    student.map_or(f64::NAN, |student| student.inverse_cdf(1. - 0.025 / figures as f64))
}

/// Sorts entries by unit and adds up those of one unit.
fn merge<T>(entries: &mut Vec<(usize, T)>, add: impl Fn(&mut T, &T)) {
    entries.sort_by_key(|entry| entry.0);
    entries.dedup_by(|next, kept| (next.0 == kept.0).then(|| add(&mut kept.1, &next.1)).is_some());
}

/// A weighted mean over some rows.
#[derive(Debug, Clone)]
pub(crate) struct Average {
    pub influence: Influence,
    /// The sum of the weights.
    pub weight: f64,
    /// Kish's effective number of units.
    pub size: f64,
    /// Whether the rows are independent and weigh the same.
    plain: bool,
}

/// The independent unit of each row.
#[derive(Debug, Clone)]
pub(crate) struct Units {
    pub of_row: Vec<usize>,
    pub count: usize,
}

impl Units {
    pub(crate) fn of(cohort: &Cohort) -> Self {
        let (of_row, count) = cohort.units();
        Self { of_row, count }
    }

    /// The units for comparing arms. A pair or small block is one, as the errors within it cancel.
    pub(crate) fn with_blocks(cohort: &Cohort) -> Self {
        let Some(blocks) = cohort.blocks() else { return Self::of(cohort) };
        let of_row = renumbered(&Vec::from_iter(blocks.codes().iter().map(|&code| code as usize)));
        Self { count: blocks.present().len(), of_row }
    }

    /// Whether some unit has several rows.
    pub(crate) fn clustered(&self) -> bool {
        self.count < self.of_row.len()
    }

    /// A `value` from each row's share of its error, with the correction for few clusters.
    pub(crate) fn sum(
        &self,
        value: f64,
        shares: impl IntoIterator<Item = (usize, f64)>,
    ) -> Influence {
        let freedom = if self.clustered() { self.count as f64 - 1. } else { f64::INFINITY };
        let factor = (1. + freedom.recip()).sqrt();
        let parts = shares.into_iter().map(|(row, share)| (self.of_row[row], factor * share));
        Influence::new(value, parts.collect(), freedom)
    }

    /// The mean of `terms`, each a row, its weight and its value, unless there are none.
    ///
    /// Each unit's residual is corrected for its leverage, which with equal weights is the usual n − 1.
    pub(crate) fn mean(
        &self,
        terms: impl IntoIterator<Item = (usize, f64, f64)>,
    ) -> Option<Average> {
        let entry =
            |(row, weight, value): (usize, f64, f64)| (self.of_row[row], (weight, weight * value));
        let mut sums: Vec<_> = terms.into_iter().map(entry).collect();
        let (rows, first) = (sums.len(), sums.first()?.1.0);
        merge(&mut sums, |sum, next| *sum = (sum.0 + next.0, sum.1 + next.1));
        let total =
            |of: &dyn Fn(f64, f64) -> f64| sums.iter().map(|(_, s)| of(s.0, s.1)).sum::<f64>();
        let weight = total(&|weight, _| weight);
        let (mean, size) =
            (total(&|_, sum| sum) / weight, 1. / total(&|w, _| (w / weight).powi(2)));
        let part = |&(unit, (w, sum)): &(usize, (f64, f64))| {
            (unit, (sum - w * mean) / weight / (1. - w / weight).sqrt())
        };
        let influence = Influence::new(mean, sums.iter().map(part).collect(), (size - 1.).max(1.));
        let plain = rows == sums.len() && sums.iter().all(|(_, sum)| sum.0 == first);
        Some(Average { influence, weight, size, plain })
    }

    /// The [`mean`](Self::mean) of values that are 0 or 1. Plain counts get the binomial variance.
    pub(crate) fn rate(
        &self,
        terms: impl IntoIterator<Item = (usize, f64, f64)>,
    ) -> Option<Average> {
        let mut rate = self.mean(terms)?;
        if rate.plain {
            let (parts, count) = (&mut rate.influence.parts, rate.size.round());
            let factor = (1. - count.recip()).sqrt();
            parts
                .iter_mut()
                .for_each(|(_, part)| *part = if count > 1. { *part * factor } else { 0. });
            (rate.size, rate.influence.freedom) = (count, f64::INFINITY);
        }
        Some(rate)
    }
}
