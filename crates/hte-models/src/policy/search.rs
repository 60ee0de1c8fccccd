//! The exact search for the tree whose treated leaves have the largest sum of rewards.
//!
//! One pass over the rows gives the table of sums for a pair of columns. Once that table is
//! cumulative, any leaf of any tree on the pair costs a few subtractions.

use std::array::from_fn;
use std::ops::{Add, Sub};

use hte_core::{Context, Result};
use rayon::prelude::*;

use super::Rule;
use super::questions::{CODES, Covariate, Question};

/// The reward of some rows, and how many patients they make up.
#[derive(Clone, Copy, Default)]
struct Sum {
    reward: f64,
    patients: f64,
}

impl Add for Sum {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { reward: self.reward + other.reward, patients: self.patients + other.patients }
    }
}

impl Sub for Sum {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self { reward: self.reward - other.reward, patients: self.patients - other.patients }
    }
}

/// For each code, the sum over it and all lower codes.
type Running = [Sum; CODES];

fn running(mut sums: [Sum; CODES]) -> Running {
    (1..CODES).for_each(|code| sums[code] = sums[code] + sums[code - 1]);
    sums
}

/// The sum over the rows that answer "yes", given the running sum at each code.
fn answering(question: &Question, up_to: impl Fn(usize) -> Sum) -> Sum {
    let known = up_to(question.last) - up_to(question.after);
    if question.gaps { known + up_to(0) } else { known }
}

/// The best that is known for some rows: one leaf, or a question with two.
#[derive(Clone, Copy)]
struct Stump {
    all: Sum,
    value: f64,
    /// The column, its question, and the rows that answer "yes".
    split: Option<(usize, usize, Sum)>,
}

impl Stump {
    fn leaf(all: Sum) -> Self {
        Self { all, value: all.reward.max(0.), split: None }
    }
}

/// The stumps after "yes" and "no", for each question about a column.
type Branches = Vec<[Stump; 2]>;

/// The rewards of the rows, and the smallest leaf.
pub(super) struct Search {
    rows: Vec<Sum>,
    all: Sum,
    smallest_leaf: f64,
    /// A tree must win by more than rounding, so that ties go to the smaller and then the earlier.
    margin: f64,
}

impl Search {
    /// `patients` numbers each row's patient from 0.
    pub(super) fn new(rewards: &[f64], patients: &[usize], smallest_leaf: usize) -> Self {
        let mut copies = vec![0.; patients.len()];
        patients.iter().for_each(|&patient| copies[patient] += 1.);
        // Rows whose shares add up to k come from k patients or more.
        let row =
            |(&reward, &patient): (&f64, &usize)| Sum { reward, patients: 1. / copies[patient] };
        let rows: Vec<Sum> = rewards.iter().zip(patients).map(row).collect();
        Self {
            all: rows.iter().copied().fold(Sum::default(), Sum::add),
            rows,
            // The shares of a patient's rows may add up to just under 1.
            smallest_leaf: smallest_leaf as f64 - 1e-3,
            margin: 1e-10 * rewards.iter().map(|reward| reward.abs()).sum::<f64>(),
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
        let explained = |yes: Sum| {
            let excess = yes.reward - all.reward * yes.patients / all.patients;
            excess * excess * all.patients / (yes.patients * (all.patients - yes.patients))
        };
        sides.filter(|&yes| self.allows(yes, all)).map(explained).fold(0., f64::max)
    }

    /// The best tree of at most `depth` questions in a row, from 0 to 2.
    pub(super) fn best(
        &self,
        covariates: &[Covariate],
        depth: usize,
        cx: &Context,
    ) -> Result<Rule> {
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
    fn branches(&self, covariates: &[Covariate], cx: &Context) -> Result<Vec<Branches>> {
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
        up_to: impl Fn(usize, usize) -> Sum,
    ) -> Branches {
        let stumps = |question| {
            let yes: Running = from_fn(|code| answering(question, |own| up_to(own, code)));
            let no: Running = from_fn(|code| up_to(CODES - 1, code) - yes[code]);
            [yes, no].map(|sums| self.stump(column, child, &sums))
        };
        root.questions.iter().map(stumps).collect()
    }

    fn stump(&self, column: usize, covariate: &Covariate, sums: &Running) -> Stump {
        let all = sums[CODES - 1];
        let mut best = Stump::leaf(all);
        for (at, question) in covariate.questions.iter().enumerate() {
            let yes = answering(question, |code| sums[code]);
            if self.allows(yes, all) {
                let value = yes.reward.max(all.reward - yes.reward);
                self.improve(&mut best, Stump { all, value, split: Some((column, at, yes)) });
            }
        }
        best
    }

    fn improve(&self, best: &mut Stump, other: Stump) {
        if other.value > best.value + self.margin {
            *best = other;
        }
    }

    fn allows(&self, yes: Sum, all: Sum) -> bool {
        yes.patients.min(all.patients - yes.patients) >= self.smallest_leaf
    }

    fn margins(&self, covariate: &Covariate) -> Running {
        let mut sums = [Sum::default(); CODES];
        for (&code, &row) in covariate.codes.iter().zip(&self.rows) {
            let sum = &mut sums[usize::from(code) % CODES];
            *sum = *sum + row;
        }
        running(sums)
    }

    /// The sums over the rows whose two codes are each at most those of the cell.
    fn table(&self, a: &Covariate, b: &Covariate) -> [Running; CODES] {
        let mut table = [[Sum::default(); CODES]; CODES];
        // Every code is below `CODES`. Taking the remainder lets the compiler drop the bounds checks.
        for ((&i, &j), &row) in a.codes.iter().zip(&b.codes).zip(&self.rows) {
            let sum = &mut table[usize::from(i) % CODES][usize::from(j) % CODES];
            *sum = *sum + row;
        }
        let mut table = table.map(running);
        (1..CODES).for_each(|i| table[i] = from_fn(|j| table[i][j] + table[i - 1][j]));
        table
    }

    fn rule(&self, covariates: &[Covariate], stump: &Stump) -> Rule {
        let leaf = |sum: Sum| if sum.reward > self.margin { Rule::Treat } else { Rule::Withhold };
        let Some((column, at, yes)) = stump.split else { return leaf(stump.all) };
        let (covariate, no) = (&covariates[column], stump.all - yes);
        ask(covariate, &covariate.questions[at], yes.patients > no.patients, [leaf(yes), leaf(no)])
    }
}

fn ask(covariate: &Covariate, question: &Question, mostly_yes: bool, [yes, no]: [Rule; 2]) -> Rule {
    match covariate.condition(question, mostly_yes) {
        (condition, true) => Rule::ask(condition, no, yes),
        (condition, false) => Rule::ask(condition, yes, no),
    }
}
