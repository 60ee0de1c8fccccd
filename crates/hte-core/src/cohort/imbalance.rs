//! Catches covariates of a trial that differ between the arms by more than chance can explain.
//!
//! Such a column was measured after treatment, or marks trials or clusters that were not declared.
//! Each p-value here is an upper bound, so that a rare or skewed covariate cannot stop an honest trial.

use statrs::distribution::{ChiSquared, ContinuousCDF, StudentsT};

use super::{Cohort, FEW, evenly_spaced};
use crate::{Categorical, Column, Error, Frame, Names, Result, gather, list};

/// The bound on the chance of stopping an honest trial, which the columns share.
const FALSE_ALARMS: f64 = 5e-4;
/// Arms that differ by less than this many standard deviations are usually taken as balanced. In a very
/// large trial even that can be beyond chance.
const SLIGHT: f64 = 0.1;
/// A difference of fewer standard errors is not looked at further.
const UNREMARKABLE: f64 = 3.;
/// Numbers are ranked in at most so many steps.
const RANKS: usize = 16;
/// Tests that rest on an approximate distribution have their p-values multiplied by this.
const MARGIN: f64 = 10.;

/// Refuses the most imbalanced of `columns`, which have the rows of the randomised `cohort`. Gives
/// the names of those whose imbalance is beyond chance too, but too slight to stop a study.
pub(super) fn refuse_imbalance(cohort: &Cohort, columns: &Frame) -> Result<Names> {
    let mut assignment = Assignment::of(cohort)?;
    let beyond_chance = assignment.imbalanced(columns, columns.names())?;
    assignment.least_difference = SLIGHT;
    let found = assignment.imbalanced(columns, &beyond_chance)?;
    let Some((name, others)) = found.split_first() else { return Ok(beyond_chance) };
    let others = match others {
        [] => String::new(),
        _ => format!(", as also do {}", list(others.iter().map(|name| format!("{name:?}")))),
    };
    let problem = format!(
        "differs between the arms by more than randomisation can explain{others}. If it was measured \
         after treatment, --ignore it. If it marks trials or sites with different allocations, give it \
         as --group. If clusters were randomised, or patients have several rows, give --cluster or \
         --id. If it really was known beforehand, list it in --covariates"
    );
    Err(Error::column(name, problem))
}

/// The rows of one unit in one arm, which were assigned together.
struct Draw {
    first_row: usize,
    stratum: usize,
    treated: bool,
    /// Its probability of treatment.
    chance: f64,
}

impl Draw {
    fn excess(&self) -> f64 {
        f64::from(self.treated) - self.chance
    }

    fn variance(&self) -> f64 {
        self.chance * (1. - self.chance)
    }
}

/// How the arms of a trial were drawn.
struct Assignment<'a> {
    cohort: &'a Cohort,
    propensity: &'a [f64],
    draws: Vec<Draw>,
    draw_of: Vec<usize>,
    /// The number of draws in each stratum.
    sizes: Vec<f64>,
    /// A smaller standardised difference gets a p-value of 1.
    least_difference: f64,
}

impl<'a> Assignment<'a> {
    fn of(cohort: &'a Cohort) -> Result<Self> {
        let ((units, count), treated) = (cohort.units(), cohort.treated()?);
        let (propensity, strata) = (cohort.propensity()?, cohort.strata());
        let (mut known, mut draws, mut draw_of) = (vec![[None; 2]; count], vec![], vec![]);
        for (row, &unit) in units.iter().enumerate() {
            draw_of.push(*known[unit][usize::from(treated[row])].get_or_insert_with(|| {
                let stratum = strata.and_then(|strata| strata.code(row)).unwrap_or(0);
                let (treated, chance) = (treated[row], propensity[row]);
                draws.push(Draw { first_row: row, stratum, treated, chance });
                draws.len() - 1
            }));
        }

        let mut sizes = vec![0.; strata.map_or(1, |strata| strata.levels().len())];
        let mut treated = sizes.clone();
        for draw in &draws {
            sizes[draw.stratum] += 1.;
            treated[draw.stratum] += f64::from(draw.treated);
        }
        if cohort.treatment.as_ref().is_some_and(|treatment| !treatment.given) {
            draws
                .iter_mut()
                .for_each(|draw| draw.chance = treated[draw.stratum] / sizes[draw.stratum]);
        }
        Ok(Self { cohort, propensity, draws, draw_of, sizes, least_difference: 0. })
    }

    /// Those of `names` that chance cannot explain among so many `columns`, the clearest first.
    fn imbalanced(&self, columns: &Frame, names: &[String]) -> Result<Names> {
        let mut found = vec![];
        for name in names {
            let p = self.p_of_column(&columns.column(name)?);
            if p * (columns.names().len() as f64) < FALSE_ALARMS {
                found.push((p, name.clone()));
            }
        }
        found.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(found.into_iter().map(|(_, name)| name).collect())
    }

    /// The least p-value of the column's values, levels and gaps, times the number of those tests.
    fn p_of_column(&self, column: &Column) -> f64 {
        let mut tests = vec![];
        match column {
            Column::Categorical(labels) => {
                tests.push(self.p_of_levels(labels.codes(), labels.levels().len()))
            }
            Column::Numeric(values) => {
                let distinct = sampled_values(values);
                tests.push(self.p_of_values(&ranks(values, &distinct)));
                if (3..=FEW).contains(&distinct.len()) {
                    let code = |value: &f64| distinct.iter().position(|own| own == value);
                    let codes =
                        values.iter().map(|v| code(v).map_or(Categorical::GAP, |c| c as u32));
                    tests.push(self.p_of_levels(&codes.collect::<Vec<_>>(), distinct.len()));
                }
            }
        }
        if column.gaps() > 0 {
            let is_gap: Vec<f64> = (0..column.len()).map(|row| column.is_gap(row).into()).collect();
            tests.push(self.p_of_values(&is_gap));
        }
        tests.iter().copied().fold(1., f64::min) * tests.len() as f64
    }

    /// Tests the level that stands out most and, with over two, all levels together.
    fn p_of_levels(&self, codes: &[u32], levels: usize) -> f64 {
        let (mut scores, mut variances) = (vec![0.; levels], vec![0.; levels]);
        for (row, &code) in codes.iter().enumerate().filter(|&(_, &code)| code != Categorical::GAP)
        {
            let (weight, e) = (self.cohort.weight(row), self.propensity[row]);
            scores[code as usize] +=
                weight * (f64::from(self.draws[self.draw_of[row]].treated) - e);
            variances[code as usize] += weight * weight * e * (1. - e);
        }
        let present: Vec<usize> = (0..levels).filter(|&level| variances[level] > 0.).collect();
        let strength = |level: usize| scores[level] * scores[level] / variances[level];
        let Some(&top) = present.iter().max_by(|&&a, &&b| strength(a).total_cmp(&strength(b)))
        else {
            return 1.;
        };
        let indicator = |&code: &u32| match code {
            Categorical::GAP => f64::NAN,
            code => (code as usize == top).into(),
        };
        let single = self.p_of_values(&codes.iter().map(indicator).collect::<Vec<_>>());
        if present.len() <= 2 {
            return single;
        }
        2. * f64::min(single * present.len() as f64, self.p_of_all_levels(codes, levels))
    }

    /// A χ² test of each level's treated draws against their expected number.
    fn p_of_all_levels(&self, codes: &[u32], levels: usize) -> f64 {
        // Weights may be there to undo a difference in such counts.
        if self.cohort.weights().is_some() {
            return 1.;
        }
        let mut cells = vec![[0.; 3]; levels];
        for draw in &self.draws {
            if let Some([size, treated, expected]) = cells.get_mut(codes[draw.first_row] as usize) {
                *size += 1.;
                *treated += f64::from(draw.treated);
                *expected += draw.chance;
            }
        }
        cells.retain(|&[size, _, expected]| expected > 0. && expected < size);
        let term = |&[size, treated, expected]: &[f64; 3]| chi_square_term(size, treated, expected);
        let statistic: f64 = cells.iter().map(term).sum();
        let information: f64 = self.draws.iter().map(Draw::variance).sum();
        if statistic - (cells.len() as f64) < self.least_difference.powi(2) * information {
            return 1.;
        }
        ChiSquared::new(cells.len() as f64).map_or(1., |null| MARGIN * null.sf(statistic))
    }

    /// Tests the difference between the arms in `values`, within strata. Gaps are skipped.
    fn p_of_values(&self, values: &[f64]) -> f64 {
        let deviations = self.deviations(values);
        let mut totals = vec![0.; self.draws.len()];
        deviations.iter().zip(&self.draw_of).for_each(|(part, &draw)| totals[draw] += part);
        let score: f64 = self.draws.iter().zip(&totals).map(|(draw, x)| draw.excess() * x).sum();

        if self.least_difference > 0. && self.is_slight(values, &deviations, score) {
            return 1.;
        }
        let between_clusters = self.p_between_clusters(values, &deviations);

        // The score is bounded as if draws were independent. Fixed numbers per arm add this variance.
        for (draw, total) in self.draws.iter().zip(&mut totals) {
            let size = self.sizes[draw.stratum];
            *total *= score.signum() * (size / (size - 1.).max(1.)).sqrt();
        }
        let variance: f64 =
            self.draws.iter().zip(&totals).map(|(draw, x)| draw.variance() * x * x).sum();
        let score = score.abs() / self.inflation_by_weights(&totals, variance);
        if !variance.is_normal() || score < 1e-9 * deviations.iter().map(|x| x.abs()).sum::<f64>() {
            return 1.;
        }
        if score < UNREMARKABLE * variance.sqrt() {
            return between_clusters;
        }
        between_clusters.min(2. * self.chernoff_bound(&totals, score, variance))
    }

    /// Each row's weight times its value less the mean of its stratum, and 0 for a gap.
    fn deviations(&self, values: &[f64]) -> Vec<f64> {
        let stratum = |row: usize| self.draws[self.draw_of[row]].stratum;
        let (mut sums, mut weights) = (vec![0.; self.sizes.len()], vec![0.; self.sizes.len()]);
        for (row, value) in values.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
            sums[stratum(row)] += self.cohort.weight(row) * value;
            weights[stratum(row)] += self.cohort.weight(row);
        }
        let deviation = |(row, value): (usize, &f64)| {
            // The values lie between 0 and 1, so anything smaller than this is rounding.
            let deviation = value - sums[stratum(row)] / weights[stratum(row)];
            if deviation.abs() > 1e-9 { self.cohort.weight(row) * deviation } else { 0. }
        };
        values.iter().enumerate().map(deviation).collect()
    }

    /// Whether the standardised difference behind a `score` is below the least that counts.
    fn is_slight(&self, values: &[f64], deviations: &[f64], score: f64) -> bool {
        let (mut weight, mut information, mut squares) = (0., 0., 0.);
        for row in (0..values.len()).filter(|&row| !values[row].is_nan()) {
            let (own, e) = (self.cohort.weight(row), self.propensity[row]);
            weight += own;
            information += own * e * (1. - e);
            squares += deviations[row].powi(2) / own;
        }
        score.abs() / information < self.least_difference * (squares / weight).sqrt()
    }

    /// How many times larger the score's standard error is if the weights depend on the arm.
    fn inflation_by_weights(&self, totals: &[f64], variance: f64) -> f64 {
        if self.cohort.weights().is_none() {
            return 1.;
        }
        let part = |(draw, total): (&Draw, &f64)| {
            ((f64::from(draw.treated) - self.propensity[draw.first_row]) * total).powi(2)
        };
        (self.draws.iter().zip(totals).map(part).sum::<f64>() / variance).sqrt().max(1.)
    }

    /// Chernoff's bound on the chance that Σ (treated − chance) × total reaches `score`. Every tilt
    /// gives a bound, so a coarse search around the normal distribution's best one is enough.
    fn chernoff_bound(&self, totals: &[f64], score: f64, variance: f64) -> f64 {
        let log_bound = |step: i32| {
            let tilt = score / variance * 1.2_f64.powi(step);
            let cumulant = |(draw, total): (&Draw, &f64)| {
                (draw.chance * (tilt * total).exp_m1()).ln_1p() - draw.chance * tilt * total
            };
            self.draws.iter().zip(totals).map(cumulant).sum::<f64>() - tilt * score
        };
        (-12..=12).map(log_bound).filter(|bound| bound.is_finite()).fold(0., f64::min).exp()
    }

    /// Student's test on the clusters' means.
    ///
    /// A dozen clusters can be assigned in too few ways for any of them to be suspect. But the means
    /// of a measurement that varies within clusters are about normal, which can tell more.
    fn p_between_clusters(&self, values: &[f64], deviations: &[f64]) -> f64 {
        if self.cohort.clusters().is_none() || self.cohort.weights().is_some() {
            return 1.;
        }
        let (mut means, mut rows) = (vec![0.; self.draws.len()], vec![0_f64; self.draws.len()]);
        for row in (0..values.len()).filter(|&row| !values[row].is_nan()) {
            means[self.draw_of[row]] += deviations[row];
            rows[self.draw_of[row]] += 1.;
        }
        means.iter_mut().zip(&rows).for_each(|(sum, rows)| *sum /= rows.max(1.));
        let overall: f64 = deviations.iter().map(|x| x * x).sum();
        let within =
            overall - means.iter().zip(&rows).map(|(mean, n)| n * mean * mean).sum::<f64>();
        let known: f64 = rows.iter().sum();
        if within < 0.1 * overall || known < 2. * self.draws.len() as f64 {
            return 1.;
        }

        let mut levels = vec![0.; self.sizes.len()];
        for (draw, mean) in self.draws.iter().zip(&means) {
            levels[draw.stratum] += mean / self.sizes[draw.stratum];
        }
        let (mut product, mut arms, mut squares) = (0., 0., 0.);
        for (draw, mean) in self.draws.iter().zip(&means) {
            let mean = mean - levels[draw.stratum];
            product += draw.excess() * mean;
            arms += draw.excess().powi(2);
            squares += mean * mean;
        }
        let strata = self.sizes.iter().filter(|&&size| size > 0.).count();
        let freedom = (self.draws.len() - strata) as f64 - 1.;
        // Clusters cannot agree more closely than the variation within them allows.
        let least = within / known * self.draws.len() as f64 / known;
        let variance = ((squares - product * product / arms) / freedom).max(least);
        let t = product.abs() / (arms * variance).sqrt();
        let null = StudentsT::new(0., 1., freedom).ok().filter(|_| t.is_finite());
        null.map_or(1., |null| MARGIN * 2. * null.sf(t))
    }
}

/// What a level adds to a χ² statistic: the lesser of Pearson's term and the deviance, each of which
/// overstates in some sparse tables.
pub(super) fn chi_square_term(size: f64, treated: f64, expected: f64) -> f64 {
    let part = |found: f64, due: f64| if found > 0. { found * (found / due).ln() } else { 0. };
    let deviance = 2. * (part(treated, expected) + part(size - treated, size - expected));
    deviance.min((treated - expected).powi(2) / (expected * (1. - expected / size)))
}

/// The distinct values in a sample of the rows, in rising order.
fn sampled_values(values: &[f64]) -> Vec<f64> {
    let mut sample = gather(values, &evenly_spaced(values.len()));
    sample.retain(|value| !value.is_nan());
    sample.sort_unstable_by(f64::total_cmp);
    sample.dedup();
    sample
}

/// The values' coarse ranks among the `distinct` ones, from 0 to 1, so that a long tail does not hide
/// a difference.
fn ranks(values: &[f64], distinct: &[f64]) -> Vec<f64> {
    let step = distinct.len().div_ceil(RANKS).max(1);
    let knots: Vec<f64> = distinct.iter().copied().step_by(step).collect();
    let rank = |&value: &f64| {
        let below = knots.partition_point(|&knot| knot < value);
        let twice = 2 * below + usize::from(knots.get(below) == Some(&value));
        if value.is_nan() { value } else { twice as f64 / (2 * RANKS) as f64 }
    };
    values.iter().map(rank).collect()
}
