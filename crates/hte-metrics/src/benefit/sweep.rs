//! Running sums of both arms from the highest score down, which every ranking metric of benefit reads.

use std::ops::Range;
use std::sync::Arc;

use hte_core::{Benefit, Result, Undefined};

use super::Arms;
use crate::Evaluation;
use crate::evaluation::Figure;
use crate::ranking::Ranking;

/// The rows between two stored running sums.
const STRIDE: usize = 16;

/// What some patients add up to. A good outcome counts from the cohort's mean.
///
/// A doubly robust score stands in both arms, as a treated outcome against a control outcome of 0.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Sums {
    pub patients: f64,
    /// The sum of sampling weights.
    pub weight: f64,
    /// The controls' allocation weights.
    pub control: f64,
    pub treated: f64,
    /// The controls' weighted good outcomes.
    pub control_good: f64,
    pub treated_good: f64,
}

impl Sums {
    /// These sums and so many `times` the `other` ones.
    #[inline(always)]
    pub(super) fn plus(self, times: f64, other: Self) -> Self {
        Self {
            patients: self.patients + times * other.patients,
            weight: self.weight + times * other.weight,
            control: self.control + times * other.control,
            treated: self.treated + times * other.treated,
            control_good: self.control_good + times * other.control_good,
            treated_good: self.treated_good + times * other.treated_good,
        }
    }

    /// The observed benefit.
    pub(super) fn benefit(self) -> Figure {
        if self.control > 0. && self.treated > 0. {
            return Ok(self.treated_good / self.treated - self.control_good / self.control);
        }
        Err(Undefined("the patients on one side of a threshold lack an arm".into()))
    }

    /// The weighted sum of the patients' inverse-probability or doubly robust scores.
    pub(super) fn gain(self) -> f64 {
        self.treated_good - self.control_good
    }
}

impl Arms {
    /// Each row's doubly robust score or, without those, its inverse-probability score: the outcome less
    /// the cohort's mean, over the probability of its arm, with the benefit's sign. Their mean in any
    /// set of patients estimates its benefit.
    pub fn scores(&self) -> Vec<f64> {
        self.terms().iter().map(|term| term.gain() / term.weight).collect()
    }

    /// What each row adds to the sums.
    pub(super) fn terms(&self) -> Vec<Sums> {
        let (y, sign) = (self.cohort.y(), self.cohort.outcome().sign());
        let mean = self.cohort.mean(y);
        let term = |row: usize| {
            let (weight, allocated) = (self.cohort.weight(row), self.weights[row]);
            let good = allocated * sign * (y[row] - mean);
            let one = Sums { patients: 1., weight, ..Sums::default() };
            match (&self.robust, self.treated[row]) {
                (Some(robust), _) => Sums {
                    control: weight,
                    treated: weight,
                    treated_good: weight * robust.benefit[row],
                    ..one
                },
                (None, true) => Sums { treated: allocated, treated_good: good, ..one },
                (None, false) => Sums { control: allocated, control_good: good, ..one },
            }
        };
        (0..y.len()).map(term).collect()
    }
}

/// The cohort in falling order of score. It is sorted once, for all resamples.
pub(super) struct Sweep {
    pub ranking: Arc<Ranking>,
    pub terms: Vec<Sums>,
}

impl Sweep {
    pub(super) fn new(evaluation: &Evaluation<Benefit>) -> Result<Self> {
        let (terms, ranking) = (evaluation.arms()?.terms(), evaluation.ranking().clone());
        Ok(Self { terms: ranking.rows.iter().map(|&row| terms[row as usize]).collect(), ranking })
    }

    /// The resample that holds each row of the cohort `counts` times.
    pub(super) fn draw(&self, counts: &[u32]) -> Drawn<'_> {
        let counts: Vec<u32> = self.ranking.rows.iter().map(|&row| counts[row as usize]).collect();
        let mut drawn = Drawn { sweep: self, counts, marks: vec![], total: Sums::default() };
        for start in (0..=self.terms.len()).step_by(STRIDE) {
            drawn.marks.push(drawn.total);
            drawn.total = drawn.extend(drawn.total, start..self.terms.len().min(start + STRIDE));
        }
        drawn
    }
}

/// One resample of a [`Sweep`].
///
/// All running sums add the rows in one order, so an arm that a side lacks has a sum of exactly 0.
pub(super) struct Drawn<'a> {
    pub sweep: &'a Sweep,
    /// How often each row is drawn, in falling order of score.
    pub counts: Vec<u32>,
    /// The sums before every [`STRIDE`]th row.
    marks: Vec<Sums>,
    pub total: Sums,
}

/// The block of tied scores in which a cut falls.
pub(super) struct Cut {
    pub before: Sums,
    pub after: Sums,
    /// The share of the block that is above the cut.
    pub share: f64,
}

impl Cut {
    /// The sums above the cut, with the block shared pro rata.
    pub(super) fn above(&self) -> Sums {
        self.before.plus(self.share, self.after.plus(-1., self.before))
    }
}

impl Drawn<'_> {
    #[inline(always)]
    fn extend(&self, sums: Sums, places: Range<usize>) -> Sums {
        let rows = self.sweep.terms[places.clone()].iter().zip(&self.counts[places]);
        rows.fold(sums, |sums, (&term, &count)| sums.plus(count.into(), term))
    }

    /// Fails unless the resample holds both arms.
    pub(super) fn both_arms(&self) -> Result<(), Undefined> {
        self.total.benefit().map(drop).map_err(|_| Undefined("there is one arm only".into()))
    }

    fn before(&self, place: usize) -> Sums {
        self.extend(self.marks[place / STRIDE], place - place % STRIDE..place)
    }

    /// Cuts off the highest scores, as far as `amount` on an `axis` of patients or weight.
    pub(super) fn cut(&self, axis: fn(&Sums) -> f64, amount: f64) -> Cut {
        let mark = self.marks.partition_point(|mark| axis(mark) <= amount).max(1) - 1;
        let mut sums = self.marks[mark];
        let crossing = (mark * STRIDE..self.counts.len()).find(|&place| {
            sums = self.extend(sums, place..place + 1);
            axis(&sums) > amount
        });
        let Some(place) = crossing else {
            return Cut { before: self.total, after: self.total, share: 0. };
        };
        let ranking = &self.sweep.ranking;
        let block = ranking.span(ranking.ends.partition_point(|&end| end as usize <= place));
        let (before, after) = (self.before(block.start), self.before(block.end));
        Cut { before, after, share: (amount - axis(&before)) / (axis(&after) - axis(&before)) }
    }

    /// Visits each block of tied scores with its number of rows and the sums before and after it.
    #[inline(always)]
    pub(super) fn for_each_block(&self, mut visit: impl FnMut(usize, &Sums, &Sums)) {
        let (mut start, mut before) = (0, Sums::default());
        for &end in &self.sweep.ranking.ends {
            let after = self.extend(before, start..end as usize);
            visit(end as usize - start, &before, &after);
            (start, before) = (end as usize, after);
        }
    }
}
