//! The value of a rule that says whom to treat.

use hte_core::{Benefit, Estimate, Result, Undefined};
use serde::{Deserialize, Serialize};

use super::Arms;
use super::sweep::Sums;
use crate::influence::Range;
use crate::{Evaluation, Influence, Metric, Statistic};

/// A treatment rule against treating all or none, in the outcome's unit.
///
/// Each of the three mean outcomes is put together from the patients whom the rule treats and the rest,
/// so that the gains are exactly their differences.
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
        let [(none_in, gain_in), (none_out, gain_out)] =
            [self.shares_of(&treat), self.shares_of(|row| !treat(row))];
        let plus = |a: &Part, slope: f64, b: &Part| -> Part {
            let (a, b) = (a.as_ref().map_err(Clone::clone)?, b.as_ref().map_err(Clone::clone)?);
            Ok(Influence::combine(a.value + slope * b.value, [(1., a), (slope, b)]))
        };
        let (sign, none) = (self.cohort.outcome().sign(), plus(&none_in, 1., &none_out));
        let value = plus(&none, sign, &gain_in);
        let all = plus(&value, sign, &gain_out);
        let mean = |mean: Part| match mean {
            Ok(rate) if self.binary() && (0. ..=1.).contains(&rate.value) => {
                rate.within(Range::Between(0., 1.)).estimate()
            }
            mean => mean.map_or_else(Estimate::from, |mean| mean.estimate()),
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

    /// What the rows that `keep` accepts add to the cohort's mean outcome under control, and to its benefit.
    fn shares_of(&self, keep: impl Fn(usize) -> bool) -> (Part, Part) {
        let rows = self.rows_where(&keep);
        let terms =
            (0..self.cohort.len()).map(|row| (row, self.cohort.weight(row), keep(row).into()));
        let Some(share) = self.units.mean(terms).filter(|_| !rows.is_empty()) else {
            return (Ok(Influence::independent(0., 0.)), Ok(Influence::independent(0., 0.)));
        };
        let share = share.influence;
        let scaled = |part: Influence| {
            Influence::combine(
                share.value * part.value,
                [(share.value, &part), (part.value, &share)],
            )
        };
        let contrast = self.contrast(&rows);
        let control = contrast
            .control
            .ok_or_else(|| Undefined("one side of the rule has no controls".into()));
        (control.map(|mean| scaled(mean.influence)), contrast.benefit.map(scaled))
    }
}

impl Evaluation<Benefit> {
    /// The value of treating the patients who score above `threshold`.
    pub fn rule(&self, threshold: f64) -> Result<RuleValue> {
        Ok(self.arms()?.rule(self.above(threshold)?))
    }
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
        Ok(evaluation.arms()?.shares_of(evaluation.above(self.threshold)?).1.ok())
    }
}
