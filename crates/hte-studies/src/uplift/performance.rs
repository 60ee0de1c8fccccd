//! How well held-out predictions order and describe the patients.

use hte_causal::{ArmMeans, pseudo_population};
use hte_core::{Benefit, Cohort, Context, Design, Estimate, Frame, Mean, Result, Scored, Z_95};
use hte_metrics::{
    AucBenefit, Auqc, Autoc, BenefitGroup, CStatistic, CurvePoint, Evaluation, QiniAboveRandom,
    ScaledBrier,
};
use hte_models::ResponseType;
use hte_resample::Bootstrap;
use serde::Serialize;

use crate::held_out_test;

/// Predictions for rows that their models have not seen.
pub(super) struct Predicted {
    pub cohort: Cohort,
    pub folds: Vec<usize>,
    pub means: ArmMeans,
    /// From one model of both arms, which is not told the treatment.
    pub risk: Mean,
}

/// Every figure of an uplift model and of its benchmarks. Benefits and areas are in the outcome's unit.
#[derive(Debug, Clone, Serialize)]
pub struct UpliftFigures {
    /// Treating those with the highest predicted benefit first.
    pub uplift: PatientOrder,
    /// Treating those with the worst predicted outcome first.
    pub worst_first: PatientOrder,
    /// Treating those with the best predicted outcome first.
    pub best_first: PatientOrder,
    /// The AUQC of random order: half the weighted average benefit.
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
pub struct ModelAccuracy {
    /// The controls' model, in the controls.
    pub control: Estimate,
    /// The treated's model, in the treated.
    pub treated: Estimate,
    /// The risk model, in everybody.
    pub risk_model: Estimate,
}

impl Predicted {
    pub(super) fn benefit(&self) -> Benefit {
        self.means.benefit(self.cohort.outcome())
    }

    fn scored(&self, scores: Vec<f64>) -> Result<Scored> {
        Scored::new(&self.cohort, scores, Some(self.folds.clone()))
    }

    /// The figures without intervals.
    pub(super) fn performance(&self, cx: &Context) -> Result<UpliftFigures> {
        let by_prognosis = |sign: f64| self.risk.iter().map(|risk| sign * risk).collect();
        let sign = self.cohort.outcome().sign();
        let (uplift, qini) = self.ordering(self.benefit().0, cx)?;
        let worst_first = self.ordering(by_prognosis(-sign), cx)?.0;
        let best_first = self.ordering(by_prognosis(sign), cx)?.0;
        let over = |other: &PatientOrder| {
            figure(uplift.auqc.value().and_then(|a| Ok(a - other.auqc.value()?)))
        };
        Ok(UpliftFigures {
            over_risk_model: [over(&worst_first), over(&best_first)],
            random: bare(&qini.random),
            optimal: self
                .cohort
                .outcome()
                .binary
                .then(|| Estimate::point(qini.optimal.unwrap_or(f64::NAN))),
            optimal_curve: self.optimal_curve(&qini),
            discrimination: self.discrimination()?,
            response_types: self.response_types(),
            uplift,
            worst_first,
            best_first,
        })
    }

    /// Narrows the intervals of the uplift model's areas to those of the [`held_out_test`].
    ///
    /// Both allow for the folds' training each other. The nested bootstrap overstates that where
    /// the model is unstable, as it also varies how good the model is, and the test where it is stable.
    pub(super) fn narrow(&self, order: &mut PatientOrder, cx: &Context) -> Result<()> {
        let scored = self.scored(self.benefit().0)?;
        let fixed =
            Evaluation::benefit(&self.cohort, &scored)?.bootstrap(Bootstrap::new(400)).context(cx);
        for (nested, area) in [
            (&mut order.auqc, fixed.estimate(&Auqc)?),
            (&mut order.above_random, fixed.estimate(&QiniAboveRandom)?),
            (&mut order.autoc, fixed.estimate(&Autoc)?),
            (&mut order.auc_benefit, fixed.estimate(&AucBenefit::default())?),
        ] {
            let doubled = held_out_test(&area);
            if let (Ok((low, _)), Ok(value), Some(se)) =
                (nested.interval(), doubled.value(), doubled.se())
                && se > 0.
                && Z_95 * se < value - low
            {
                *nested = Estimate::normal(value, se);
            }
        }
        Ok(())
    }

    fn ordering(
        &self,
        scores: Vec<f64>,
        cx: &Context,
    ) -> Result<(PatientOrder, hte_metrics::Qini)> {
        let scored = self.scored(scores)?;
        // Intervals come from the nested bootstrap, so the metrics' own is kept as short as can be.
        let evaluation = Evaluation::benefit(&self.cohort, &scored)?.bootstrap(Bootstrap::new(1));
        let qini = evaluation.qini()?;
        let balanced = balanced(&scored, cx)?;
        let within =
            Evaluation::benefit(&balanced.cohort, &balanced)?.benefit_groups_within_arms(10)?;
        let deciles = |groups: Vec<BenefitGroup>| {
            groups.iter().rev().map(|group| bare(&group.observed.benefit)).collect()
        };
        let point = |point: &CurvePoint| CurvePoint { at: point.at, value: bare(&point.value) };
        let ordering = PatientOrder {
            auqc: bare(&qini.area),
            above_random: bare(&qini.above_random),
            autoc: figure(evaluation.value(&Autoc)),
            auc_benefit: figure(evaluation.value(&AucBenefit::default())),
            curve: qini.curve.iter().step_by(2).map(point).collect(),
            deciles: deciles(evaluation.benefit_groups(10)?),
            deciles_within_arms: deciles(within),
        };
        Ok((ordering, qini))
    }

    /// Always as long as the other curves if the outcome is binary, so that resamples line up.
    fn optimal_curve(&self, qini: &hte_metrics::Qini) -> Vec<Estimate> {
        let points = if self.cohort.outcome().binary { qini.curve.len() } else { 0 };
        let height = |at| Estimate::point(qini.optimal_curve.get(at).copied().unwrap_or(f64::NAN));
        (0..points).step_by(2).map(height).collect()
    }

    fn discrimination(&self) -> Result<ModelAccuracy> {
        let weighted = self.cohort.with_weights(self.cohort.allocation_weights()?)?;
        let treated = self.cohort.treated()?;
        let of = |means: &Mean, arm: Option<bool>| {
            let within = |&row: &usize| arm.is_none_or(|arm| treated[row] == arm);
            let scored = Scored::new(&weighted, means.to_vec(), Some(self.folds.clone()))?;
            let scored = scored.subset(&(0..weighted.len()).filter(within).collect::<Vec<_>>());
            let evaluation = Evaluation::risk(&scored.cohort, &scored)?;
            match weighted.outcome().binary {
                true => evaluation.value(&CStatistic),
                false => evaluation.value(&ScaledBrier),
            }
        };
        Ok(ModelAccuracy {
            control: figure(of(&self.means.control, Some(false))),
            treated: figure(of(&self.means.treated, Some(true))),
            risk_model: figure(of(&self.risk, None)),
        })
    }

    fn response_types(&self) -> Vec<(ResponseType, Estimate)> {
        let Ok(types) = ResponseType::of(&self.means, self.cohort.outcome()) else { return vec![] };
        let share = |kind: ResponseType| {
            let is: Vec<f64> = types.iter().map(|&own| (own == kind).into()).collect();
            (kind, Estimate::point(self.cohort.mean(&is)))
        };
        ResponseType::ALL.map(share).into()
    }
}

/// The scores in a pseudo-population, since only balanced arms have deciles that can be paired.
fn balanced(scored: &Scored, cx: &Context) -> Result<Scored> {
    let cohort = &scored.cohort;
    if cohort.design() != Some(Design::Observational) {
        return Ok(scored.clone());
    }
    let rows = Frame::new([("row", (0..cohort.len()).map(|row| row as f64).collect::<Vec<_>>())])?;
    let drawn = pseudo_population(&cohort.with_covariates(rows)?, cx)?;
    let rows: Vec<usize> = drawn.covariates().numbers("row")?.iter().map(|&r| r as usize).collect();
    let Scored { scores, folds, .. } = scored.subset(&rows);
    Scored::new(&drawn, scores, folds)
}

fn figure(value: Result<f64, impl ToString>) -> Estimate {
    let reason = |text: String| text.trim_start_matches("undefined: ").to_owned();
    value.map_or_else(|error| Estimate::undefined(reason(error.to_string())), Estimate::point)
}

fn bare(estimate: &Estimate) -> Estimate {
    figure(estimate.value())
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

    /// Cuts the intervals of shares and of AUROCs at 0 and 1.
    pub(super) fn keep_in_range(&mut self) {
        let ModelAccuracy { control, treated, risk_model } = &mut self.discrimination;
        let aurocs = [control, treated, risk_model].into_iter().filter(|_| self.optimal.is_some());
        for share in aurocs.chain(self.response_types.iter_mut().map(|(_, share)| share)) {
            *share = share.clone().map(|value| value.clamp(0., 1.));
        }
    }
}
