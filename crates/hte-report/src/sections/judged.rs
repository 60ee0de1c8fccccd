//! Scores that were judged as they stand.

use hte_core::{Estimate, Outcome};
use hte_metrics::{BenefitPerformance, RiskPerformance};
use hte_studies::{Assessment, Judging, Performance};

use super::{
    across, benefit_metrics, benefit_performance, harm_and_benefit, qini, quartiles,
    risk_performance,
};
use crate::{Page, Unit};

/// The sections on each score: in all its patients together, then group by group.
pub(crate) fn assessments(
    page: &mut Page,
    scores: &[&Assessment],
    judging: &Judging,
    outcome: &Outcome,
) {
    let (mut risks, mut benefits) = (vec![], vec![]);
    for score in scores {
        match &score.performance {
            Performance::Risk(risk) => risks.push((score.name.as_str(), &**risk)),
            Performance::Benefit(benefit) => benefits.push((score.name.as_str(), &**benefit)),
        }
    }
    if !risks.is_empty() {
        page.heading("Risk in all patients together");
        risk_performance(page, &risks, outcome);
    }
    if let [(name, first), others @ ..] = &benefits[..] {
        benefit_performance(page, first, outcome);
        page.methods(observed_benefits(first, judging));
        if !others.is_empty() {
            page.heading(format!("The score {name}, shown above, beside the others"));
            page.summary(|page| page.table(benefit_metrics(&benefits, outcome)));
            qini(
                page,
                &benefits.iter().map(|(name, score)| (*name, &score.qini)).collect::<Vec<_>>(),
                outcome,
            );
        }
        for (name, other) in others {
            page.heading(format!("Whom would {name} treat?"));
            let score = Unit::score(other, outcome);
            quartiles(page, &other.quartiles, &score, outcome);
            harm_and_benefit(page, &other.harm_and_benefit, &score, outcome);
        }
    }
    let grouped: Vec<_> = scores.iter().filter(|score| !score.by_group.groups.is_empty()).collect();
    if !grouped.is_empty() {
        page.heading("Group by group");
        grouped
            .iter()
            .for_each(|score| across::by_group(page, &score.name, &score.by_group, outcome));
        page.methods(
            "Figures were pooled over groups by inverse variance and with random effects (REML, \
             Hartung–Knapp), the latter on the logit scale for the AUC.",
        );
    }
    page.methods("Intervals hold the predictions fixed.");
}

fn observed_benefits(performance: &BenefitPerformance, judging: &Judging) -> &'static str {
    match (judging.is_published(), performance.doubly_robust) {
        (true, _) => "Observed benefits are plain differences between the arms, as in Smit et al.",
        (_, true) => "Observed benefits are means of cross-fitted doubly robust scores.",
        _ => "Observed benefits weight each patient by the inverse probability of their arm.",
    }
}

/// How a score did, in plain words. A `pooled` c-statistic stands in for that of all patients.
pub(crate) fn verdict(
    performance: &Performance,
    pooled: Option<&Estimate>,
    outcome: &Outcome,
) -> String {
    match performance {
        Performance::Risk(risk) => of_risk(risk, pooled),
        Performance::Benefit(benefit) => of_benefit(benefit, outcome),
    }
}

fn of_risk(risk: &RiskPerformance, pooled: Option<&Estimate>) -> String {
    let ranking = match (risk.events, pooled) {
        (None, _) => format!("Its R² is {}.", Unit::PLAIN.prose(&risk.scaled_brier)),
        (_, None) => {
            format!("Its AUC is {}, where chance gives 0.5.", Unit::PLAIN.prose(&risk.c_statistic))
        }
        (_, Some(auc)) => {
            format!("Its pooled AUC is {}, where chance gives 0.5.", Unit::PLAIN.prose(auc))
        }
    };
    // Risks of 0 and 1 have no log odds, so the intercept cannot speak for them.
    let excess = match risk.events {
        Some(_) => risk.observed_over_expected.clone().map(|ratio| ratio - 1.),
        None => risk.calibration.intercept.clone(),
    };
    let level = match excess.interval() {
        Err(_) => return ranking,
        Ok((low, _)) if low > 1e-12 => "too low",
        Ok((_, high)) if high < -1e-12 => "too high",
        Ok(_) => "not clearly too high or too low",
    };
    format!(
        "{ranking} Its predictions are {level} on average: observed over expected is {}, and the \
         calibration slope {}.",
        Unit::RATIO.prose(&risk.observed_over_expected),
        Unit::RATIO.prose(&risk.calibration.slope)
    )
}

fn of_benefit(benefit: &BenefitPerformance, outcome: &Outcome) -> String {
    let area = &benefit.auc_benefit.area;
    let ranking = match area.interval() {
        Ok((low, _)) if low > 0. => "Patients with higher scores benefit more",
        Ok((_, high)) if high < 0. => "Patients with higher scores benefit less",
        _ => "The data do not show that patients with higher scores benefit more",
    };
    format!(
        "{ranking}: the AUC-benefit is {}, where chance gives 0. The average benefit of treatment is {}.",
        Unit::PLAIN.prose(area),
        Unit::benefit(outcome).prose(&benefit.average.benefit)
    )
}
