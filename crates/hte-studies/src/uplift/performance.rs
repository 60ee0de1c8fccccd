//! How well held-out predictions order and describe the patients.

use hte_causal::{ArmMeans, pseudo_population};
use hte_core::{Benefit, Context, Design, Estimate, Frame, Mean, Result, Scored};
use hte_metrics::{
    AucBenefit, Auqc, Autoc, BenefitGroup, CStatistic, CurvePoint, Evaluation, Influence, Qini,
    ScaledBrier, held_out_test,
};
use hte_models::ResponseType;
use serde::Serialize;

use crate::prepared::{Prepared, Score};

/// Predictions for rows that their models have not seen.
pub(super) struct Predicted {
    pub(super) rows: Vec<usize>,
    pub(super) folds: Vec<usize>,
    pub(super) means: ArmMeans,
    /// From one model of both arms, which is not told the treatment.
    pub(super) risk: Mean,
}

/// Every figure of an uplift model and of its benchmarks. Benefits and areas are in the outcome's unit.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct UpliftFigures {
    /// Treating those with the highest predicted benefit first.
    pub uplift: PatientOrder,
    /// Treating those with the worst predicted outcome first.
    pub worst_first: PatientOrder,
    /// Treating those with the best predicted outcome first.
    pub best_first: PatientOrder,
    /// The AUQC of random order: half the average benefit.
    pub random: Estimate,
    /// For a binary outcome, the AUQC of the order that knows every outcome.
    pub optimal: Option<Estimate>,
    /// That order's Qini curve, at the same shares as the others.
    pub optimal_curve: Vec<Estimate>,
    /// The uplift model's AUQC less that of `worst_first`, and less that of `best_first`.
    pub over_risk_model: [Estimate; 2],
    /// How well the outcome models predict.
    pub discrimination: ModelAccuracy,
    /// For a binary outcome, the share of patients predicted to be of each type.
    pub response_types: Vec<(ResponseType, Estimate)>,
}

/// The figures of one way to order the patients.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PatientOrder {
    /// The area under the Qini curve.
    pub auqc: Estimate,
    /// That area less the area of random order. Chance gives 0.
    pub above_random: Estimate,
    /// The [`Autoc`].
    pub autoc: Estimate,
    /// The [`AucBenefit`].
    pub auc_benefit: Estimate,
    /// The Qini curve.
    pub curve: Vec<CurvePoint>,
    /// The observed benefit in each tenth of the patients, those treated first coming first.
    pub deciles: Vec<Estimate>,
    /// The same, where each arm is parted at its own deciles.
    pub deciles_within_arms: Vec<Estimate>,
}

/// The AUROC of each outcome model or, for a continuous outcome, its R², under allocation weights.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ModelAccuracy {
    /// The controls' model, in the controls.
    pub control: Estimate,
    /// The treated's model, in the treated.
    pub treated: Estimate,
    /// The risk model, in everybody.
    pub risk_model: Estimate,
}

impl Predicted {
    /// Every figure. Those of a bootstrap sample need no `intervals` of their own.
    pub(super) fn figures(
        &self,
        prepared: &Prepared,
        intervals: bool,
        cx: &Context,
    ) -> Result<UpliftFigures> {
        let outcome = prepared.cohort.outcome();
        let by_prognosis =
            |sign: f64| self.score(self.risk.iter().map(|risk| sign * risk).collect());
        let (worst, best) = (by_prognosis(-outcome.sign()), by_prognosis(outcome.sign()));
        let order = |score: &Score| {
            let evaluation = prepared.benefit(score)?.intervals(intervals);
            let within_arms = with_balanced_arms(prepared, score, cx)?.intervals(intervals);
            let qini = evaluation.qini()?;
            Ok::<_, hte_core::Error>((
                PatientOrder::of(&evaluation, &qini, &within_arms)?,
                qini,
                evaluation,
            ))
        };
        let (uplift, qini, evaluation) = order(&self.score(self.means.benefit(outcome).0))?;
        let over = |rival: &Score| evaluation.compare(&Auqc, &prepared.scored(rival)?);

        // The optimal curve is as long as the others even where it is undefined, so that the figures
        // of all bootstrap samples line up.
        let points = if outcome.binary { qini.curve.len() } else { 0 };
        let height = |at| Estimate::point(qini.optimal_curve.get(at).copied().unwrap_or(f64::NAN));
        Ok(UpliftFigures {
            uplift,
            worst_first: order(&worst)?.0,
            best_first: order(&best)?.0,
            over_risk_model: [over(&worst)?, over(&best)?],
            random: qini.random.clone(),
            optimal: outcome.binary.then(|| Estimate::point(qini.optimal.unwrap_or(f64::NAN))),
            optimal_curve: (0..points).step_by(2).map(height).collect(),
            discrimination: ModelAccuracy {
                control: self.accuracy(prepared, &self.means.control, Some(false))?,
                treated: self.accuracy(prepared, &self.means.treated, Some(true))?,
                risk_model: self.accuracy(prepared, &self.risk, None)?,
            },
            response_types: self.response_types(prepared)?,
        })
    }

    fn score(&self, values: Vec<f64>) -> Score {
        Score::new(self.rows.clone(), values, Some(self.folds.clone()))
    }

    /// How well `means` predict the outcome in one `arm`, or in both.
    fn accuracy(&self, prepared: &Prepared, means: &Mean, arm: Option<bool>) -> Result<Estimate> {
        let mut scored = prepared.observed_in_target(&self.score(means.to_vec()))?;
        scored.cohort = scored.cohort.with_weights(scored.cohort.allocation_weights()?)?;
        let treated = scored.cohort.treated()?;
        let rows = (0..treated.len()).filter(|&row| arm.is_none_or(|arm| treated[row] == arm));
        let scored = scored.subset(&Vec::from_iter(rows));
        let evaluation = Evaluation::risk(&scored.cohort, &scored)?;
        let accuracy = match scored.cohort.outcome().binary {
            true => evaluation.estimate(&CStatistic),
            false => evaluation.estimate(&ScaledBrier),
        };
        Ok(accuracy.unwrap_or_else(|why| Estimate::undefined(why.to_string())))
    }

    fn response_types(&self, prepared: &Prepared) -> Result<Vec<(ResponseType, Estimate)>> {
        let cohort = prepared.population.subset(&self.rows);
        let Ok(types) = ResponseType::of(&self.means, cohort.outcome()) else { return Ok(vec![]) };
        let share = |kind: ResponseType| {
            let is: Vec<f64> = types.iter().map(|&own| (own == kind).into()).collect();
            Ok((kind, Influence::of_mean(&cohort, &is)?.estimate().map(|own| own.clamp(0., 1.))))
        };
        ResponseType::ALL.into_iter().map(share).collect()
    }
}

impl PatientOrder {
    fn of(
        evaluation: &Evaluation<Benefit>,
        qini: &Qini,
        within_arms: &Evaluation<Benefit>,
    ) -> Result<Self> {
        let deciles = |groups: Vec<BenefitGroup>| {
            groups.into_iter().rev().map(|group| group.observed.benefit).collect()
        };
        Ok(Self {
            auqc: qini.area.clone(),
            above_random: qini.above_random.clone(),
            autoc: held_out_test(&evaluation.estimate(&Autoc)?),
            auc_benefit: evaluation.estimate(&AucBenefit::default())?,
            curve: qini.curve.iter().step_by(2).cloned().collect(),
            deciles: deciles(evaluation.benefit_groups(10)?),
            deciles_within_arms: deciles(within_arms.benefit_groups_within_arms(10)?),
        })
    }
}

/// The score in a trial as it is, and else in a pseudo-population, since only balanced arms have
/// deciles that can be paired.
fn with_balanced_arms(
    prepared: &Prepared,
    score: &Score,
    cx: &Context,
) -> Result<Evaluation<Benefit>> {
    if prepared.cohort.design() != Some(Design::Observational) {
        return prepared.benefit(score);
    }
    let scored = prepared.observed_in_target(score)?;
    let rows =
        Frame::new([("row", Vec::from_iter((0..scored.scores.len()).map(|row| row as f64)))])?;
    let drawn = pseudo_population(&scored.cohort.with_covariates(rows)?, cx)?;
    let rows: Vec<usize> = drawn.covariates().numbers("row")?.iter().map(|&r| r as usize).collect();
    let Scored { scores, folds, .. } = scored.subset(&rows);
    Evaluation::benefit(&drawn, &Scored::new(&drawn, scores, folds)?)
}

impl UpliftFigures {
    /// Every figure, in an order that is the same for all resamples of a cohort.
    pub(super) fn figures(&mut self) -> Vec<&mut Estimate> {
        let mut figures = vec![&mut self.random];
        for order in [&mut self.uplift, &mut self.worst_first, &mut self.best_first] {
            let PatientOrder { auqc, above_random, autoc, auc_benefit, .. } = order;
            figures.extend([auqc, above_random, autoc, auc_benefit]);
            figures.extend(order.curve.iter_mut().map(|point| &mut point.value));
            figures.extend(order.deciles.iter_mut().chain(&mut order.deciles_within_arms));
        }
        let ModelAccuracy { control, treated, risk_model } = &mut self.discrimination;
        figures.extend([control, treated, risk_model]);
        figures.extend(self.optimal.iter_mut().chain(&mut self.optimal_curve));
        figures.extend(&mut self.over_risk_model);
        figures.extend(self.response_types.iter_mut().map(|(_, share)| share));
        figures
    }
}
