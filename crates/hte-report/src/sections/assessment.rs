//! Scores that were judged as they stand.

use hte_core::{Estimate, Outcome};
use hte_metrics::{BenefitPerformance, RiskPerformance};
use hte_studies::{Assessment, Performance};

use super::{
    across, benefit_metrics, benefit_performance, by_side, harm_and_benefit, qini, quartiles,
    risk_performance,
};
use crate::{Page, Unit};

/// The sections on each score: in all its patients together, then group by group.
pub(crate) fn assessments(page: &mut Page, scores: &[&Assessment], outcome: &Outcome) {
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
    if !risks.is_empty() {
        page.methods("The intervals of a risk hold its predictions fixed.");
    }
}

/// How a score did, in plain words. A `pooled` c-statistic stands in for that of all patients.
pub(crate) fn verdict(performance: &Performance, pooled: Option<&Estimate>) -> String {
    match performance {
        Performance::Risk(risk) => of_risk(risk, pooled),
        Performance::Benefit(benefit) => of_benefit(benefit),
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

fn of_benefit(benefit: &BenefitPerformance) -> String {
    let area = &benefit.auc_benefit.area;
    let verdicts = [
        "Patients with higher scores benefit more",
        "Patients with higher scores benefit less",
        "The data do not show that patients with higher scores benefit more",
    ];
    let (ranking, area) = (by_side(area, verdicts), Unit::PLAIN.prose(area));
    format!("{ranking}: the AUC-benefit is {area}, where chance gives 0.")
}
