//! Every figure and curve for one risk score.

use hte_core::{Estimate, Mean, Result};
use serde::{Deserialize, Serialize};

use super::{
    Brier, CStatistic, Classification, LogLoss, NetBenefit, ObservedOverExpected, RiskGroup,
    RocPoint, ScaledBrier,
};
use crate::{Calibration, Evaluation, ScoreDistribution};

/// Every figure and curve for a risk score. It holds no patient's row.
///
/// What needs a binary outcome, or scores that are probabilities, is undefined, absent or empty without.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RiskPerformance {
    /// The rows that were scored.
    pub patients: usize,
    /// How many have the event, if the outcome is binary.
    pub events: Option<usize>,
    /// The [`CStatistic`].
    pub c_statistic: Estimate,
    /// The ROC curve from (0, 0) to (1, 1), in about 200 points. It is straight across tied scores.
    pub roc: Vec<RocPoint>,
    /// The [`Brier`] score.
    pub brier: Estimate,
    /// The [`ScaledBrier`] score.
    pub scaled_brier: Estimate,
    /// The [`LogLoss`].
    pub log_loss: Estimate,
    /// The [`ObservedOverExpected`] ratio.
    pub observed_over_expected: Estimate,
    /// The calibration intercept, slope, smooth curve and E-statistics.
    pub calibration: Calibration,
    /// Calibration in ten groups, or with under 200 patients in groups of about twenty.
    pub groups: Vec<RiskGroup>,
    /// Accuracy and its kin at the threshold.
    pub classification: Option<Classification>,
    /// The net benefit at 50 thresholds, up to about the 99th percentile of the risks.
    pub decision_curve: Vec<NetBenefit>,
    /// The scores of patients with the event.
    pub with_event: Option<ScoreDistribution>,
    /// The scores of patients without it.
    pub without_event: Option<ScoreDistribution>,
}

impl Evaluation<Mean> {
    /// Every figure and curve, with patients at or above `threshold` classed as positive.
    pub fn performance(&self, threshold: f64) -> Result<RiskPerformance> {
        let (cohort, binary) = (self.cohort(), self.cohort().outcome().binary);
        let needs_event = self.require_binary("this figure").err().map(|why| why.to_string());
        let needs_risks =
            self.predictions().is_err().then(|| "the scores are not probabilities".to_owned());
        let needs_both = needs_event.clone().or(needs_risks.clone());
        let unless = |unmet: &Option<String>, figure: &dyn Fn() -> Result<Estimate>| match unmet {
            Some(reason) => Ok(Estimate::undefined(reason)),
            None => figure(),
        };
        let (calibration, groups) = match &needs_risks {
            None => (self.calibration()?, self.risk_groups((cohort.len() / 20).clamp(1, 10))?),
            Some(reason) => (Calibration::undefined(&Estimate::undefined(reason)), vec![]),
        };
        let class =
            |y| (0..cohort.len()).filter(|&row| binary && cohort.y()[row] == y).collect::<Vec<_>>();
        Ok(RiskPerformance {
            patients: cohort.len(),
            events: binary.then(|| class(1.).len()),
            c_statistic: unless(&needs_event, &|| self.estimate(&CStatistic))?,
            roc: if binary { self.roc()? } else { vec![] },
            brier: unless(&needs_risks, &|| self.estimate(&Brier))?,
            scaled_brier: unless(&needs_risks, &|| self.estimate(&ScaledBrier))?,
            log_loss: unless(&needs_both, &|| self.estimate(&LogLoss))?,
            observed_over_expected: unless(&needs_risks, &|| self.estimate(&ObservedOverExpected))?,
            calibration,
            groups,
            classification: binary.then(|| self.classification(threshold)).transpose()?,
            decision_curve: if needs_both.is_none() {
                self.decision_curve(&self.thresholds())?
            } else {
                vec![]
            },
            with_event: ScoreDistribution::of(self, &class(1.)),
            without_event: ScoreDistribution::of(self, &class(0.)),
        })
    }

    /// Fifty round thresholds that span the risks.
    fn thresholds(&self) -> Vec<f64> {
        let high = hte_solve::quantile(self.scores(), 0.99).unwrap_or_default();
        let twentieths = (high * 20.).ceil().clamp(1., 19.);
        (1..=50).map(|step| twentieths * f64::from(step) / 1000.).collect()
    }
}
