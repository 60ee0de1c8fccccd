//! Groups of a trial that have one arm only: by chance, or because they were assigned as wholes.

use super::Cohort;
use super::imbalance::chi_square_term;
use crate::{Error, Result, gather, list};

/// Groups are not one-armed by accident if the chance of that is below this.
const IMPROBABLE: f64 = 1e-4;
/// One-armed groups share an allocation only if together they have so many patients in each arm.
const FEWEST_POOLED: usize = 5;

impl Cohort {
    /// Those of the rows of `one_armed` groups that cannot share an allocation. It is an error if the
    /// groups that chance cannot explain hold over a tenth of the patients.
    pub(super) fn unusable_groups(&self, one_armed: &[usize]) -> Result<Vec<usize>> {
        let suspect = self.one_armed_beyond_chance()?;
        let (held, all) = (self.subset(&suspect).patients().1, self.patients().1);
        if 10 * held > all {
            let problem = format!(
                "must be named: {held} of {all} patients are in groups with one arm only. If whole \
                 groups were randomised, give their column as --cluster; if arms were not allocated \
                 within groups, give no --group"
            );
            return Err(Error::setting("the unit of randomisation", problem));
        }

        let mut others = one_armed.to_vec();
        others.retain(|row| suspect.binary_search(row).is_err());
        let pool = self.subset(&others);
        let is_enough = |arm| pool.arm(arm).is_ok_and(|arm| arm.patients().1 >= FEWEST_POOLED);
        Ok(if is_enough(false) && is_enough(true) { suspect } else { one_armed.to_vec() })
    }

    /// The rows, in rising order, of the groups that are too large to have one arm by chance. If there
    /// are more one-armed groups than chance would give, it is all of those.
    fn one_armed_beyond_chance(&self) -> Result<Vec<usize>> {
        let (treatment, assigned) = (self.treatment()?, self.assignments());
        let treated = &treatment.treated;
        let share =
            assigned.iter().filter(|&&row| treated[row]).count() as f64 / assigned.len() as f64;
        let propensity = |row: usize| match &treatment.propensity {
            Some(known) if treatment.given => known[row],
            _ => share,
        };

        let (mut large, mut all) = (vec![], vec![]);
        let (mut groups, mut found, mut expected) = (0., 0., 0.);
        for (_, rows) in self.groups().iter().flat_map(|groups| groups.partition()) {
            let patients = gather(&rows, &self.subset(&rows).assignments());
            if patients.len() < 2 {
                continue;
            }
            let all_treated: f64 = patients.iter().map(|&row| propensity(row)).product();
            let all_controls: f64 = patients.iter().map(|&row| 1. - propensity(row)).product();
            groups += 1.;
            expected += all_treated + all_controls;
            if rows.iter().all(|&row| treated[row] == treated[rows[0]]) {
                found += 1.;
                all.extend(&rows);
                if (if treated[rows[0]] { all_treated } else { all_controls }) < IMPROBABLE {
                    large.extend(rows);
                }
            }
        }

        // Half of this term is at most the exponent of Chernoff's bound on so many one-armed groups.
        let exponent = chi_square_term(groups, found, f64::max(expected, f64::EPSILON)) / 2.;
        let mut rows = if found > expected && exponent > -IMPROBABLE.ln() { all } else { large };
        rows.sort_unstable();
        Ok(rows)
    }

    /// Drops the `one_armed` rows, and names their groups as far as they may be shown.
    pub(super) fn without_groups_of(&self, one_armed: &[usize]) -> Result<Self> {
        let gone = self.subset(one_armed);
        let groups = gone.groups().map(|groups| gone.shown_partition(groups)).unwrap_or_default();
        let (named, small): (Vec<_>, Vec<_>) =
            groups.into_iter().partition(|(_, rows)| gone.may_show(rows));
        let small = (!small.is_empty()).then(|| format!("{} of under five patients", small.len()));
        let names = list(named.into_iter().map(|(name, _)| name).chain(small));
        let mut unwanted = vec![false; self.len()];
        one_armed.iter().for_each(|&row| unwanted[row] = true);
        self.drop_where(&format!("the group has one arm only ({names})"), |row| unwanted[row])
    }
}
