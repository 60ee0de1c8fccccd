//! Each patient's chance of each arm, by which any two arms can stand for all patients.

use hte_core::{Cohort, Context, Design, Error, MultiArmCohort, Result};
use hte_resample::in_parallel;

use crate::Adjust;

/// From so many patients or clusters for each arm, a trial's stratum has shares of its own.
const UNITS_PER_ARM: usize = 10;

/// The patients whom every arm stands for.
pub(super) struct Population {
    pub(super) cohort: MultiArmCohort,
    /// In observational data, each arm's chance in each row.
    chances: Option<Vec<Vec<f64>>>,
}

impl Population {
    /// In observational data each arm's chance is modelled against all others, which checks that
    /// every patient could have had it.
    pub(super) fn new(cohort: &MultiArmCohort, adjust: &Adjust, cx: &Context) -> Result<Self> {
        let everyone = cohort.everyone();
        if everyone.design() != Some(Design::Observational) {
            return Ok(Self { cohort: cohort.clone(), chances: None });
        }
        let (arms, assigned) = (cohort.arms(), cohort.assigned());
        let fits = in_parallel("the chance of each arm", arms.len(), cx, |arm, seeded| {
            let (own, aside) = (assigned.iter().map(|&own| own == arm), seeded.aside());
            let place =
                format!("with the arm {:?} as treated and all others as controls", arms[arm]);
            let fit = adjust.propensities(&everyone.observational(own)?, &aside);
            let fit = fit.map_err(|error| with_advice(error, adjust).within(&place))?;
            aside.notes().iter().for_each(|note| cx.note(format!("{place}: {}", note.text)));
            Ok(fit.cohort)
        })?;

        let lacks =
            |row: usize| fits.iter().any(|fit| place_in(fit, everyone.rows()[row]).is_none());
        let cohort = cohort.drop_where("there is too little overlap", lacks)?;
        let chances = |fit: &Cohort| {
            let (chances, rows) = (fit.propensity()?, cohort.everyone().rows());
            Ok(rows.iter().filter_map(|&row| Some(chances[place_in(fit, row)?])).collect())
        };
        let chances = Some(fits.iter().map(chances).collect::<Result<_>>()?);
        Ok(Self { cohort, chances })
    }

    /// The chance that each of the `members`, the rows in the contrast of `arm`, had of being in it.
    pub(super) fn chance_of_contrast(&self, arm: usize, members: &[usize]) -> Vec<f64> {
        let Some(chances) = &self.chances else { return self.shares_of(members) };
        let of_all = |row: usize| chances.iter().map(|own| own[row]).sum::<f64>();
        members.iter().map(|&row| (chances[0][row] + chances[arm][row]) / of_all(row)).collect()
    }

    /// In a trial that chance is the members' share of their stratum. Small strata share one.
    fn shares_of(&self, members: &[usize]) -> Vec<f64> {
        let everyone = self.cohort.everyone();
        let (mut stratum, mut count) = (vec![0; everyone.len()], 1);
        for (_, rows) in everyone.strata().iter().flat_map(|strata| strata.partition()) {
            if everyone.subset(&rows).units().1 >= UNITS_PER_ARM * self.cohort.arms().len() {
                rows.iter().for_each(|&row| stratum[row] = count);
                count += 1;
            }
        }
        let (mut all, mut own) = (vec![0.; count], vec![0.; count]);
        (0..everyone.len()).for_each(|row| all[stratum[row]] += everyone.weight(row));
        members.iter().for_each(|&row| own[stratum[row]] += everyone.weight(row));
        members.iter().map(|&row| own[stratum[row]] / all[stratum[row]]).collect()
    }
}

/// Where `cohort`, which is in the table's order, has a row of the table.
pub(super) fn place_in(cohort: &Cohort, source_row: usize) -> Option<usize> {
    cohort.rows().binary_search(&source_row).ok()
}

/// A lack of overlap has other remedies with several arms than with two, which can change the target.
pub(super) fn with_advice(error: Error, adjust: &Adjust) -> Error {
    let Error::NoOverlap(text) = error.root() else { return error };
    let Some((problem, _)) = text.split_once(" You can ") else { return error };
    let restrict = match adjust.restrict_to_overlap {
        true => "",
        false => {
            "restrict the study to those who could have had any arm (--restrict-to-overlap), or "
        }
    };
    Error::NoOverlap(format!(
        "{problem} You can {restrict}study one arm at a time (--treatment with --control)"
    ))
}
