//! The value of a rule that says whom to treat.

use hte_core::{Benefit, Estimate, Result, Undefined};
use serde::{Deserialize, Serialize};

use super::fitting::bounded;
use super::sweep::Sums;
use super::{Arms, UNBOUNDED};
use crate::{Evaluation, Influence, Metric, Statistic};

/// A treatment rule against treating all or none, in the outcome's unit.
///
/// The gains are exactly the differences of the three mean outcomes. With doubly robust scores,
/// treating all differs from treating nobody by exactly the average benefit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RuleValue {
    /// The share of patients whom the rule treats.
    pub share_treated: f64,
    /// The mean outcome under the rule.
    pub value: Estimate,
    /// The mean outcome if nobody is treated.
    pub treat_none: Estimate,
    /// The mean outcome if everybody is.
    pub treat_all: Estimate,
    /// The benefit per patient of the rule over treating nobody, positive if the rule is better.
    pub gain_over_none: Estimate,
    /// The same over treating everybody.
    pub gain_over_all: Estimate,
}

/// The benefit per patient, over treating nobody, of treating those who score above a threshold: their
/// share times their benefit. Comparing it between two scores compares their rules.
#[derive(Debug, Clone, Copy, Default)]
pub struct RuleGain {
    /// The score above which patients are treated.
    pub threshold: f64,
}

type Part = Result<Influence, Undefined>;

impl Arms {
    /// The value of treating the rows that `treat` accepts. The rule must not have seen their outcomes.
    pub fn rule(&self, treat: impl Fn(usize) -> bool) -> RuleValue {
        let (gain_in, gain_out) = (self.gain(&treat), self.gain(|row| !treat(row)));
        let plus = |a: &Part, slope: f64, b: &Part| -> Part {
            let (a, b) = (a.as_ref().map_err(Clone::clone)?, b.as_ref().map_err(Clone::clone)?);
            Ok(Influence::combine(a.value + slope * b.value, [(1., a), (slope, b)]))
        };
        let (sign, none) = (self.cohort.outcome().sign(), self.untreated());
        let value = plus(&none, sign, &gain_in);
        let all = plus(&value, sign, &gain_out);
        let mean = |mean: Part| {
            let mean = mean.map_or_else(Estimate::from, |mean| mean.estimate());
            bounded(mean, if self.binary() { (0., 1.) } else { UNBOUNDED })
        };
        let gain = |gain: Part| gain.map_or_else(Estimate::from, |gain| gain.tested());
        let treated: Vec<f64> = (0..self.cohort.len()).map(|row| treat(row).into()).collect();
        RuleValue {
            share_treated: self.cohort.mean(&treated),
            value: mean(value),
            treat_none: mean(none),
            treat_all: mean(all),
            gain_over_all: gain(plus(&Ok(Influence::independent(0., 0.)), -1., &gain_out)),
            gain_over_none: gain(gain_in),
        }
    }

    /// The cohort's mean outcome if nobody is treated.
    fn untreated(&self) -> Part {
        let rows = self.rows_where(|_| true);
        let mean = match self.robust.as_ref().and_then(|robust| robust.control.as_ref()) {
            Some(scores) => self.mean_over_cohort(|row| scores[row]),
            None => self.contrast(&rows).control.map(|mean| mean.influence),
        };
        mean.ok_or_else(|| Undefined("there are no controls".into()))
    }

    /// What treating the rows that `keep` accepts adds to the cohort's benefit.
    fn gain(&self, keep: impl Fn(usize) -> bool) -> Part {
        let rows = self.rows_where(&keep);
        let share = self.mean_over_cohort(|row| keep(row).into()).filter(|_| !rows.is_empty());
        let Some(share) = share else { return Ok(Influence::independent(0., 0.)) };
        if let Some(robust) = &self.robust {
            let gain =
                self.mean_over_cohort(|row| if keep(row) { robust.benefit[row] } else { 0. });
            return gain.ok_or_else(|| Undefined("there are no patients".into()));
        }
        let benefit = self.contrast(&rows).benefit?;
        let terms = [(share.value, &benefit), (benefit.value, &share)];
        Ok(Influence::combine(share.value * benefit.value, terms))
    }

    fn mean_over_cohort(&self, value: impl Fn(usize) -> f64) -> Option<Influence> {
        let terms = (0..self.cohort.len()).map(|row| (row, self.cohort.weight(row), value(row)));
        Some(self.units.mean(terms)?.influence)
    }
}

impl Evaluation<Benefit> {
    /// The value of treating the patients who score above `threshold`.
    pub fn rule(&self, threshold: f64) -> Result<RuleValue> {
        let (arms, allowance) = (self.arms()?, self.allowance());
        let mut rule = arms.rule(self.above(threshold)?);
        let (share, bounds) = (rule.share_treated, self.bounds(1.));
        rule.gain_over_none = allowance.figure(rule.gain_over_none, share, bounds);
        rule.gain_over_all = allowance.figure(rule.gain_over_all, 1. - share, bounds);

        // A rule that treats everybody or nobody is judged by the average benefit itself.
        let average = arms.average();
        match arms.rows_where(self.above(threshold)?).len() {
            0 => rule.gain_over_all = negated(average),
            treated if treated == self.cohort().len() => rule.gain_over_none = average,
            _ => {}
        }
        Ok(rule)
    }
}

fn negated(figure: Estimate) -> Estimate {
    let se = figure.se().unwrap_or(f64::NAN);
    figure.map(|value| 0. - value).with_se(se)
}

impl Metric<Benefit> for RuleGain {
    fn prepare<'a>(&'a self, evaluation: &'a Evaluation<Benefit>) -> Result<Statistic<'a>> {
        let (terms, treat) = (evaluation.arms()?.terms(), evaluation.above(self.threshold)?);
        Ok(Box::new(move |counts| {
            let mut sides = [Sums::default(); 2];
            for (row, (&term, &count)) in terms.iter().zip(counts).enumerate() {
                let side = &mut sides[usize::from(treat(row))];
                *side = side.plus(count.into(), term);
            }
            let share = sides[1].weight / (sides[0].weight + sides[1].weight);
            if share > 0. { Ok(share * sides[1].benefit()?) } else { Ok(0.) }
        }))
    }

    fn influence(&self, evaluation: &Evaluation<Benefit>) -> Result<Option<Influence>> {
        Ok(evaluation.arms()?.gain(evaluation.above(self.threshold)?).ok())
    }

    fn loading(&self, evaluation: &Evaluation<Benefit>) -> f64 {
        let treated = evaluation.scores().iter().map(|&score| f64::from(score > self.threshold));
        evaluation.cohort().mean(&treated.collect::<Vec<_>>())
    }
}
