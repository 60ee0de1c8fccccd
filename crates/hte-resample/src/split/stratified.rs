//! Folds that are stratified by arm and by outcome.

use hte_core::{Cohort, Context, gather};
use rand::seq::SliceRandom;

/// The sets of rows that go to a fold together: the blocks of a trial that has them, or else the units.
pub(super) struct Sets {
    of_row: Vec<usize>,
    strata: Vec<Stratum>,
    /// Whether each set is one row, and whether each is a block.
    single_rows: bool,
    blocks: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Stratum {
    arm: Arm,
    /// Which of several arms it is in, unless it is a block.
    level: usize,
    /// The rows with the event. A unit counts as one at most, as does its being lost.
    events: usize,
    lost: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Arm {
    Control,
    /// Also that of every set in a cohort without a treatment.
    #[default]
    Both,
    Treated,
}

impl Sets {
    pub(super) fn of(cohort: &Cohort) -> Self {
        let (units, count) = cohort.units();
        let unit_arms = cohort.unit_arms().unwrap_or_else(|_| vec![None; count]);
        // A block of clusters that lacks an arm would leave its fold without it.
        let complete = |rows: &[usize]| {
            cohort.clusters().is_none()
                || rows.iter().any(|&row| unit_arms[units[row]] != unit_arms[units[rows[0]]])
        };
        let blocks = cohort.blocks().map(|blocks| blocks.partition());
        let blocks = blocks.filter(|blocks| blocks.iter().all(|(_, rows)| complete(rows)));
        let mut of_row = units.clone();
        for (set, (_, rows)) in blocks.iter().flatten().enumerate() {
            rows.iter().for_each(|&row| of_row[row] = set);
        }

        let mut strata: Vec<Option<Stratum>> = vec![None; blocks.as_ref().map_or(count, Vec::len)];
        for (row, &set) in of_row.iter().enumerate() {
            let arm = match unit_arms[units[row]] {
                Some(false) => Arm::Control,
                Some(true) => Arm::Treated,
                None => Arm::Both,
            };
            let stratum = strata[set].get_or_insert(Stratum { arm, ..Stratum::default() });
            if stratum.arm != arm {
                stratum.arm = Arm::Both;
            }
            let event = cohort.outcome().binary && cohort.y()[row] == 1.;
            stratum.events += usize::from(event && (blocks.is_some() || stratum.events == 0));
            stratum.lost |= cohort.observed().is_some_and(|observed| !observed[row]);
        }
        let strata: Vec<Stratum> = strata.into_iter().flatten().collect();
        Self { single_rows: strata.len() == cohort.len(), blocks: blocks.is_some(), of_row, strata }
    }

    /// Also stratifies by each row's arm among several.
    pub(super) fn by_level(mut self, levels: &[usize]) -> Self {
        if !self.blocks {
            self.of_row
                .iter()
                .zip(levels)
                .for_each(|(&set, &level)| self.strata[set].level = level);
        }
        self
    }

    /// The most folds that can each hold out a block or, where sets have several rows, both arms.
    pub(super) fn most_folds(&self) -> usize {
        if self.single_rows {
            return usize::MAX;
        }
        match self.smaller_arm() {
            // One arm of a cohort is split like a cohort without a treatment.
            0 => usize::MAX,
            sets => sets.max(2),
        }
    }

    /// The number of sets that hold the rarer arm.
    fn smaller_arm(&self) -> usize {
        let without = |arm| self.strata.iter().filter(|stratum| stratum.arm != arm).count();
        without(Arm::Control).min(without(Arm::Treated))
    }

    /// Each row's fold among at most `k`, and their number.
    pub(super) fn folds(&self, k: usize, cx: &Context) -> (Vec<usize>, usize) {
        let k = k.min(self.strata.len());
        let mut folds = vec![0; self.strata.len()];
        // An arm of twice as many rows as folds reaches every fold, even though the outcome parts it.
        let by_outcome = self.single_rows && !(1..2 * k).contains(&self.smaller_arm());
        self.order(by_outcome, cx)
            .into_iter()
            .enumerate()
            .for_each(|(place, set)| folds[set] = place % k);
        (gather(&folds, &self.of_row), k)
    }

    /// 0 for the rows of a held-out `share` of the sets, and 1 for the rest.
    pub(super) fn holdout(&self, share: f64, cx: &Context) -> Vec<usize> {
        let order = self.order(self.single_rows, cx);
        // Clusters are few, so each arm gives its own share of them.
        let by_arm = !self.single_rows && !self.blocks && self.strata.len() > 3;
        let same_run = |a: &usize, b: &usize| !by_arm || self.strata[*a].arm == self.strata[*b].arm;
        let mut sides = vec![1; order.len()];
        for run in order.chunk_by(same_run).filter(|run| run.len() > 1) {
            let count = run.len();
            let size = ((share * count as f64).round() as usize).clamp(1, count - 1);
            for (place, &set) in run.iter().enumerate() {
                sides[set] = usize::from((place + 1) * size / count == place * size / count);
            }
        }
        gather(&sides, &self.of_row)
    }

    /// The sets in a random order that keeps every stratum together, so that evenly spaced places
    /// are a stratified sample.
    fn order(&self, outcome_first: bool, cx: &Context) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.strata.len()).collect();
        order.shuffle(&mut cx.child("split").rng());
        if outcome_first {
            order.sort_by_key(|&set| (self.strata[set].events, self.strata[set]));
        } else {
            order.sort_by_key(|&set| self.strata[set]);
        }
        order
    }
}
