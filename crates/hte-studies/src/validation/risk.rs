//! What only risk models get: delta AUC and recalibration.

use std::sync::Arc;

use hte_core::{
    AnyModel, Cohort, Context, Error, Estimate, Frame, Learner, Linear, Mean, Result, Scored,
};
use hte_metrics::{Brier, Evaluation};
use hte_models::{LinearModel, Recalibrate, Recalibrated, Update};
use hte_resample::{Split, cross_fit};
use hte_solve::Family;

use super::apply::Applied;
use super::{ModelValidation, Recalibration, Status};
use crate::{FinalModel, Prepared};

/// Sets each model's AUC against the mean of those validated in the same dataset.
pub(super) fn add_delta_aucs(models: &mut [ModelValidation]) {
    let mean = |values: Vec<f64>| {
        (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
    };
    for at in 0..models.first().map_or(0, |model| model.datasets.len()) {
        let auc = |model: &ModelValidation| {
            let used = Some(&model.datasets[at]).filter(|used| used.status == Status::Validated)?;
            used.figure("c_statistic")?.value().ok()
        };
        let average = mean(models.iter().filter_map(auc).collect());
        for model in models.iter_mut() {
            model.datasets[at].delta_auc = auc(model).zip(average).map(|(own, all)| own - all);
        }
    }
    for model in models {
        model.mean_delta_auc =
            mean(model.datasets.iter().filter_map(|used| used.delta_auc).collect());
    }
}

/// The patients with their predicted risk as the only covariate, and the learner that updates it.
/// So predictions that rest on imputed values need not be made again.
fn on_risks(cohort: &Cohort, risks: Vec<f64>, update: Update) -> Result<(Cohort, Recalibrate)> {
    let frame = Frame::new([("risk", risks)])?;
    let predictor = Linear::over(frame.names(), 0., &[1.]);
    let model = Arc::new(LinearModel { family: Family::Gaussian, predictor });
    Ok((cohort.with_covariates(frame)?, Recalibrate { model, update }))
}

/// Both kinds of recalibration, each judged on datasets or folds that it was not fitted on.
pub(super) fn recalibrations(risks: &Scored, cx: &Context) -> Result<Vec<Recalibration>> {
    let recalibrate = |update| {
        let (cohort, learner) = on_risks(&risks.cohort, risks.scores.clone(), update)?;
        let Recalibrated { intercept, slope, .. } = learner.fit(&cohort, cx)?;
        let split = Split::LeaveOneGroupOut.resolve(&cohort);
        let brier_change = match cross_fit(&learner, &cohort, split, &cx.aside()) {
            Ok(held_out) => {
                Evaluation::risk(&cohort, &held_out)?.context(cx).compare(&Brier, risks)?
            }
            Err(why) => cx.check().map(|()| Estimate::undefined(why.to_string()))?,
        };
        Ok(Recalibration { update, intercept, slope, split, brier_change })
    };
    [Update::Intercept, Update::InterceptAndSlope].into_iter().map(recalibrate).collect()
}

/// The model, recalibrated on the patients that it was validated in.
pub(super) fn updated(
    applied: &Applied,
    prepared: &Prepared,
    update: Update,
    cx: &Context,
) -> Result<AnyModel<Mean>> {
    let FinalModel::Mean(model) = applied.frozen.model.clone() else {
        return Err(Error::setting("recalibrate", "is for a risk model; give that one first"));
    };
    let risks = prepared.observed(&applied.score(&applied.validated()))?;
    let (cohort, learner) = on_risks(&risks.cohort, risks.scores, update)?;
    Ok(Arc::new(Recalibrated { model, ..learner.fit(&cohort, cx)? }))
}
