//! The exact search for the tree whose leaves, each under its best arm, have the largest sum of rewards.
//!
//! One pass over the rows gives the table of sums for a pair of columns. Once that table is
//! cumulative, any leaf of any tree on the pair costs a few subtractions.

use std::array::from_fn;
use std::ops::{Add, Sub};

use hte_core::{Context, Result};
use rayon::prelude::*;

use super::ArmRule;
use super::questions::{CODES, Covariate, Question};

/// The reward of some rows under each arm but the control, and how many patients they make up.
#[derive(Clone, Copy)]
struct Sum<const ARMS: usize> {
    rewards: [f64; ARMS],
    patients: f64,
}

impl<const ARMS: usize> Sum<ARMS> {
    const ZERO: Self = Self { rewards: [0.; ARMS], patients: 0. };

    /// The reward of the best arm. The control's is 0.
    #[inline]
    fn best(&self) -> f64 {
        self.rewards.iter().fold(0., |best, &reward| if reward > best { reward } else { best })
    }
}

impl<const ARMS: usize> Add for Sum<ARMS> {
    type Output = Self;
    #[inline]
    fn add(mut self, other: Self) -> Self {
        (0..ARMS).for_each(|arm| self.rewards[arm] += other.rewards[arm]);
        Self { patients: self.patients + other.patients, ..self }
    }
}

impl<const ARMS: usize> Sub for Sum<ARMS> {
    type Output = Self;
    #[inline]
    fn sub(mut self, other: Self) -> Self {
        (0..ARMS).for_each(|arm| self.rewards[arm] -= other.rewards[arm]);
        Self { patients: self.patients - other.patients, ..self }
    }
}

/// For each code, the sum over it and all lower codes.
type Running<const ARMS: usize> = [Sum<ARMS>; CODES];

fn running<const ARMS: usize>(mut sums: [Sum<ARMS>; CODES]) -> Running<ARMS> {
    (1..CODES).for_each(|code| sums[code] = sums[code] + sums[code - 1]);
    sums
}

/// The sum over the rows that answer "yes", given the running sum at each code.
fn answering<const ARMS: usize>(
    question: &Question,
    up_to: impl Fn(usize) -> Sum<ARMS>,
) -> Sum<ARMS> {
    let known = up_to(question.last) - up_to(question.after);
    if question.gaps { known + up_to(0) } else { known }
}

/// The best that is known for some rows: one leaf, or a question with two.
#[derive(Clone, Copy)]
struct Stump<const ARMS: usize> {
    all: Sum<ARMS>,
    value: f64,
    /// The column, its question, and the rows that answer "yes".
    split: Option<(usize, usize, Sum<ARMS>)>,
}

impl<const ARMS: usize> Stump<ARMS> {
    fn leaf(all: Sum<ARMS>) -> Self {
        Self { all, value: all.best(), split: None }
    }
}

/// The stumps after "yes" and "no", for each question about a column.
type Branches<const ARMS: usize> = Vec<[Stump<ARMS>; 2]>;

/// The rewards of the rows, and the smallest leaf.
pub(super) struct Search<const ARMS: usize> {
    rows: Vec<Sum<ARMS>>,
    all: Sum<ARMS>,
    smallest_leaf: f64,
    /// A tree must win by more than rounding, so that ties go to the smaller and then the earlier.
    margin: f64,
}

impl<const ARMS: usize> Search<ARMS> {
    /// `patients` numbers each row's patient from 0. Arms beyond those of `rewards` gain nothing.
    pub(super) fn new(rewards: &[Vec<f64>], patients: &[usize], smallest_leaf: usize) -> Self {
        let mut copies = vec![0.; patients.len()];
        patients.iter().for_each(|&patient| copies[patient] += 1.);
        // Rows whose shares add up to k come from k patients or more.
        let row = |(row, &patient): (usize, &usize)| Sum {
            rewards: from_fn(|arm| rewards.get(arm).map_or(0., |own| own[row])),
            patients: 1. / copies[patient],
        };
        let rows: Vec<Sum<ARMS>> = patients.iter().enumerate().map(row).collect();
        Self {
            all: rows.iter().copied().fold(Sum::ZERO, Sum::add),
            rows,
            // The shares of a patient's rows may add up to just under 1.
            smallest_leaf: smallest_leaf as f64 - 1e-3,
            margin: 1e-10 * rewards.iter().flatten().map(|reward| reward.abs()).sum::<f64>(),
        }
    }

    /// The reward of the best tree that asks one question about `covariate`.
    pub(super) fn gain(&self, covariate: &Covariate) -> f64 {
        self.stump(0, covariate, &self.margins(covariate)).value
    }

    /// The sum of squares of the rewards that the best question about `covariate` explains.
    pub(super) fn explained(&self, covariate: &Covariate) -> f64 {
        let (sums, all) = (self.margins(covariate), self.all);
        let sides = covariate.questions.iter().map(|question| answering(question, |at| sums[at]));
        let explained = |yes: Sum<ARMS>| {
            let excess =
                |arm: usize| yes.rewards[arm] - all.rewards[arm] * yes.patients / all.patients;
            let squares: f64 = (0..ARMS).map(|arm| excess(arm).powi(2)).sum();
            squares * all.patients / (yes.patients * (all.patients - yes.patients))
        };
        sides.filter(|&yes| self.allows(yes, all)).map(explained).fold(0., f64::max)
    }

    /// The best tree of at most `depth` questions in a row, from 0 to 2.
    pub(super) fn best(
        &self,
        covariates: &[Covariate],
        depth: usize,
        cx: &Context,
    ) -> Result<ArmRule> {
        let mut shallow = Stump::leaf(self.all);
        if depth == 0 {
            return Ok(self.rule(covariates, &shallow));
        }
        for (column, covariate) in covariates.iter().enumerate() {
            self.improve(&mut shallow, self.stump(column, covariate, &self.margins(covariate)));
        }
        let (mut value, mut rule) = (shallow.value, self.rule(covariates, &shallow));
        if depth < 2 {
            return Ok(rule);
        }
        for (covariate, branches) in covariates.iter().zip(self.branches(covariates, cx)?) {
            for (question, [yes, no]) in covariate.questions.iter().zip(branches) {
                if self.allows(yes.all, self.all) && yes.value + no.value > value + self.margin {
                    let rules = [&yes, &no].map(|stump| self.rule(covariates, stump));
                    rule = ask(covariate, question, yes.all.patients > no.all.patients, rules);
                    value = yes.value + no.value;
                }
            }
        }
        Ok(rule)
    }

    /// For each column, the best stumps below each of its questions.
    fn branches(&self, covariates: &[Covariate], cx: &Context) -> Result<Vec<Branches<ARMS>>> {
        let pairs: Vec<_> =
            (0..covariates.len()).flat_map(|a| (0..=a).map(move |b| (a, b))).collect();
        let both_ways = |&(a, b): &(usize, usize)| {
            cx.check()?;
            let table = self.table(&covariates[a], &covariates[b]);
            Ok([
                (a, self.below(&covariates[a], b, &covariates[b], |i, j| table[i][j])),
                (b, self.below(&covariates[b], a, &covariates[a], |i, j| table[j][i])),
            ])
        };
        let found: Vec<_> = pairs.par_iter().map(both_ways).collect::<Result<_>>()?;
        let mut best = vec![Branches::new(); covariates.len()];
        for (root, branches) in found.into_iter().flatten() {
            if best[root].is_empty() {
                best[root] = branches;
            } else {
                let stumps = best[root].iter_mut().flatten().zip(branches.into_iter().flatten());
                stumps.for_each(|(best, other)| self.improve(best, other));
            }
        }
        Ok(best)
    }

    /// The best stumps on `child`, the column numbered `column`, below each question about `root`.
    fn below(
        &self,
        root: &Covariate,
        column: usize,
        child: &Covariate,
        up_to: impl Fn(usize, usize) -> Sum<ARMS>,
    ) -> Branches<ARMS> {
        let stumps = |question| {
            let yes: Running<ARMS> = from_fn(|code| answering(question, |own| up_to(own, code)));
            let no: Running<ARMS> = from_fn(|code| up_to(CODES - 1, code) - yes[code]);
            [yes, no].map(|sums| self.stump(column, child, &sums))
        };
        root.questions.iter().map(stumps).collect()
    }

    fn stump(&self, column: usize, covariate: &Covariate, sums: &Running<ARMS>) -> Stump<ARMS> {
        let all = sums[CODES - 1];
        let mut best = Stump::leaf(all);
        for (at, question) in covariate.questions.iter().enumerate() {
            let yes = answering(question, |code| sums[code]);
            if self.allows(yes, all) {
                let value = yes.best() + (all - yes).best();
                self.improve(&mut best, Stump { all, value, split: Some((column, at, yes)) });
            }
        }
        best
    }

    fn improve(&self, best: &mut Stump<ARMS>, other: Stump<ARMS>) {
        if other.value > best.value + self.margin {
            *best = other;
        }
    }

    fn allows(&self, yes: Sum<ARMS>, all: Sum<ARMS>) -> bool {
        yes.patients.min(all.patients - yes.patients) >= self.smallest_leaf
    }

    fn margins(&self, covariate: &Covariate) -> Running<ARMS> {
        let mut sums = [Sum::ZERO; CODES];
        for (&code, &row) in covariate.codes.iter().zip(&self.rows) {
            let sum = &mut sums[usize::from(code) % CODES];
            *sum = *sum + row;
        }
        running(sums)
    }

    /// The sums over the rows whose two codes are each at most those of the cell.
    fn table(&self, a: &Covariate, b: &Covariate) -> [Running<ARMS>; CODES] {
        let mut table = [[Sum::ZERO; CODES]; CODES];
        // Every code is below `CODES`. Taking the remainder lets the compiler drop the bounds checks.
        for ((&i, &j), &row) in a.codes.iter().zip(&b.codes).zip(&self.rows) {
            let sum = &mut table[usize::from(i) % CODES][usize::from(j) % CODES];
            *sum = *sum + row;
        }
        let mut table = table.map(running);
        (1..CODES).for_each(|i| table[i] = from_fn(|j| table[i][j] + table[i - 1][j]));
        table
    }

    fn rule(&self, covariates: &[Covariate], stump: &Stump<ARMS>) -> ArmRule {
        let leaf = |sum: Sum<ARMS>| {
            let is_best =
                |&reward: &f64| reward > self.margin && reward >= sum.best() - self.margin;
            ArmRule::Give(sum.rewards.iter().position(is_best).map_or(0, |arm| arm + 1))
        };
        let Some((column, at, yes)) = stump.split else { return leaf(stump.all) };
        let (covariate, no) = (&covariates[column], stump.all - yes);
        ask(covariate, &covariate.questions[at], yes.patients > no.patients, [leaf(yes), leaf(no)])
    }
}

fn ask(
    covariate: &Covariate,
    question: &Question,
    mostly_yes: bool,
    [yes, no]: [ArmRule; 2],
) -> ArmRule {
    let (condition, opposite) = covariate.condition(question, mostly_yes);
    let (yes, no) = if opposite { (no, yes) } else { (yes, no) };
    ArmRule::If { condition, yes: Box::new(yes), no: Box::new(no) }
}
