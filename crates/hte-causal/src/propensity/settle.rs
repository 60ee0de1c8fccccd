//! Refitting the propensities until the target has the overlap that it needs, or saying why it has none.

use hte_core::{Cohort, Context, Error, Learner, Mean, Names, Result, gather, list};

use super::{Propensities, Propensity, check_arms};
use crate::Target;
use crate::positivity::{
    Bounds, Positivity, Region, Violation, mask, picked, trimmed_by_variance, words,
};

/// Each refit can bring more patients without overlap to light.
const MOST_REFITS: usize = 10;

/// One fit of the propensities.
#[derive(Clone)]
struct Fit {
    cohort: Cohort,
    /// The same rows, with the confounders as their covariates.
    adjusted: Cohort,
    e: Vec<f64>,
    terms: Option<Names>,
    /// The rows whose propensity is their region's treated share, and not the model's.
    one_armed: Vec<bool>,
}

/// What is asked of the overlap.
#[derive(Clone, Copy)]
struct Demand {
    target: Target,
    restricted: bool,
}

/// The last fit, and what remains wrong with it.
struct Settled {
    fit: Fit,
    left_out: Vec<String>,
    outside_target: Vec<String>,
    violation: Option<Violation>,
}

impl<L: Learner<Output = Mean>> Propensity<L> {
    /// Estimates the propensities of `cohort`, and checks that its arms overlap.
    pub fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Propensities> {
        check_arms(cohort)?;
        let first = self.fit_once(cohort, cx)?;
        let demand =
            Demand { target: self.target.unwrap_or_default(), restricted: self.restricted };
        let Settled { fit, left_out, outside_target, violation } =
            self.settle(first.clone(), demand, cx)?;
        if let Some(violation) = violation {
            return Err(refusal(&fit.cohort, &violation, &self.remedies(&first, demand, cx)?));
        }

        left_out.iter().for_each(|who| cx.note(format!("left out for lack of overlap: {who}")));
        let e = Bounds::of(&fit.cohort, demand.target)?.clamp(&fit.e);
        Ok(Propensities {
            cohort: fit.cohort.with_propensity(e)?,
            confounders: fit.adjusted.covariates().clone(),
            left_out,
            outside_target,
            terms: fit.terms,
        })
    }

    /// The cohort with [bounded](crate::bound_propensities) propensities, for a learner to train on.
    /// Whatever its overlap, no row is dropped and nothing stops.
    pub fn fit_for_training(&self, cohort: &Cohort, cx: &Context) -> Result<Cohort> {
        let demand = Demand { target: Target::Overlap, restricted: false };
        let fit = self.settle(self.fit_once(cohort, cx)?, demand, &cx.aside())?.fit;
        cohort.with_propensity(Bounds::of(cohort, Target::Everyone)?.clamp(&fit.e))
    }

    fn fit_once(&self, cohort: &Cohort, cx: &Context) -> Result<Fit> {
        let adjusted = cohort.with_covariates(self.confounders_of(cohort)?)?;
        let (e, terms) = self.predict(&adjusted, cx).map_err(|error| error.within("propensity"))?;
        Ok(Fit { cohort: cohort.clone(), adjusted, e, terms, one_armed: vec![false; cohort.len()] })
    }

    fn settle(&self, mut fit: Fit, demand: Demand, cx: &Context) -> Result<Settled> {
        let (mut left_out, mut trimmed, mut refits) = (vec![], false, 0);
        loop {
            let positivity = Positivity::new(&fit.adjusted, &fit.e, demand.target)?;
            let may_refit = refits < MOST_REFITS;
            refits += 1;

            let unneeded = positivity.missed(|region| !demand.target.needs(region.lacks));
            if let Some(region) = unneeded.filter(|_| may_refit)
                && let Some(next) = self.set_apart(&fit, region, cx)?
            {
                fit = next;
                continue;
            }
            if demand.restricted
                && may_refit
                && let Some((next, who)) = self.restrict(&fit, &positivity, &mut trimmed, cx)?
            {
                fit = next;
                left_out.push(who);
                continue;
            }

            let (violation, outside_target) =
                (positivity.violation()?, positivity.outside_target()?);
            if violation.is_none() {
                positivity.note_thin_overlap(cx)?;
            }
            return Ok(Settled { fit, left_out, outside_target, violation });
        }
    }

    /// The fit without the next patients whom a restricted study drops, and who they were. They are a
    /// one-armed region that the model smooths over; or else those whom trimming removes, unless the
    /// cohort is `trimmed` already; or else those who still violate positivity.
    fn restrict(
        &self,
        fit: &Fit,
        positivity: &Positivity,
        trimmed: &mut bool,
        cx: &Context,
    ) -> Result<Option<(Fit, String)>> {
        let target = positivity.target;
        let gone = if let Some(region) = positivity.missed(|region| target.needs(region.lacks)) {
            let who = words::one_armed(&fit.adjusted, region)?;
            Some(Violation { rows: mask(fit.e.len(), &region.rows), who })
        } else if !std::mem::replace(trimmed, true)
            && let Some((rest, who)) = fit.trimmed(target)?
        {
            let named = positivity.trimmed_region()?;
            let named =
                named.map(|region| format!(". They are mostly the patients {}", region.label));
            return Ok(Some((rest, who + &named.unwrap_or_default())));
        } else {
            positivity.violation()?
        };

        let Some(Violation { rows, who }) = gone else { return Ok(None) };
        let Some(rest) = without(&fit.cohort, &rows) else { return Ok(None) };
        Ok(Some((self.fit_once(&rest, cx)?, who)))
    }

    /// Gives the rows of a one-armed `region` their treated share as their propensity, and fits the
    /// model again on the other rows. There is no such fit if too few of them remain.
    fn set_apart(&self, fit: &Fit, region: &Region, cx: &Context) -> Result<Option<Fit>> {
        let (mut next, treated) = (fit.clone(), fit.cohort.treated()?);
        let count = region.rows.iter().filter(|&&row| treated[row]).count();
        let share = (count as f64 + 0.5) / (region.rows.len() as f64 + 1.);
        for &row in &region.rows {
            (next.e[row], next.one_armed[row]) = (share, true);
        }

        let rows: Vec<usize> = (0..treated.len()).filter(|&row| !next.one_armed[row]).collect();
        let rest = fit.adjusted.subset(&rows);
        if rows.is_empty() || check_arms(&rest).is_err() {
            return Ok(None);
        }
        let (e, terms) = self.predict(&rest, cx).map_err(|error| error.within("propensity"))?;
        rows.iter().zip(e).for_each(|(&row, e)| next.e[row] = e);
        Ok(Some(Fit { terms, ..next }))
    }

    /// The changes to `demand` that were tried and give enough overlap, in words. Other targets are
    /// offered only to a caller who has named one.
    fn remedies(&self, first: &Fit, demand: Demand, cx: &Context) -> Result<Vec<&'static str>> {
        let changes = [
            (
                Demand { target: Target::Treated, ..demand },
                "estimate the effect in the treated (--target treated)",
            ),
            (
                Demand { target: Target::Overlap, ..demand },
                "estimate the effect in those who could have had either treatment (--target overlap)",
            ),
            (
                Demand { restricted: true, ..demand },
                "restrict the study to the patients with overlap (--restrict-to-overlap)",
            ),
        ];
        let mut remedies = vec![];
        for (other, words) in changes {
            let is_offered = match other.target == demand.target {
                true => other.restricted != demand.restricted,
                false => self.target.is_some(),
            };
            match is_offered.then(|| self.settle(first.clone(), other, &cx.aside().silent())) {
                Some(Ok(Settled { violation: None, .. })) => remedies.push(words),
                Some(Err(Error::Cancelled)) => return Err(Error::Cancelled),
                _ => {}
            }
        }
        Ok(remedies)
    }
}

impl Fit {
    /// The fit without the rows that add more variance than information, and who they were.
    ///
    /// The others keep their propensities. A new fit on so few could be extreme again.
    fn trimmed(&self, target: Target) -> Result<Option<(Self, String)>> {
        let gone = trimmed_by_variance(&self.adjusted, &self.e, target)?;
        let kept: Vec<usize> = (0..gone.len()).filter(|&row| !gone[row]).collect();
        let Some(cohort) = without(&self.cohort, &gone).filter(|_| kept.len() < gone.len()) else {
            return Ok(None);
        };
        let (e, one_armed) = (gather(&self.e, &kept), gather(&self.one_armed, &kept));
        let rest =
            Self { cohort, adjusted: self.adjusted.subset(&kept), e, terms: None, one_armed };
        Ok(Some((rest, words::trimmed(&self.adjusted, &self.e, &gone)?)))
    }
}

/// The cohort without the rows that are `gone`, if enough of each arm remain.
fn without(cohort: &Cohort, gone: &[bool]) -> Option<Cohort> {
    let rest = cohort.drop_where("there is too little overlap", |row| gone[row]).ok()?;
    check_arms(&rest).is_ok().then_some(rest)
}

fn refusal(cohort: &Cohort, violation: &Violation, remedies: &[&str]) -> Error {
    let rows = picked(&violation.rows).into_iter().map(|row| cohort.rows()[row] + 1);
    let advice = match remedies {
        [] => "find patients who could have had either treatment".into(),
        _ => remedies.join("; or "),
    };
    Error::NoOverlap(format!(
        "{} (rows {}). The other arm has nobody like them, so no adjustment can tell their \
         benefit. You can {advice}. If a covariate is a result of the treatment or has no bearing \
         on the outcome, do not adjust for it",
        violation.who,
        list(rows)
    ))
}
