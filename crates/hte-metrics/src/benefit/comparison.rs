//! The table that compares two arms: rates, odds ratio, benefit and the number needed to treat.

use hte_core::{Estimate, Undefined};
use serde::{Deserialize, Serialize};

use super::arms::{Arms, Contrast};
use crate::FEWEST_SHOWN;
use crate::influence::{Average, Influence};
use crate::proportion::Proportion;

/// One arm within a set of patients.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Arm {
    /// Its rows that have an outcome.
    pub patients: usize,
    /// How many of them have the event, if the outcome is binary and the count is not withheld.
    pub events: Option<usize>,
    /// The weighted mean outcome: for an event its rate, with the Clopper–Pearson interval.
    pub mean: Estimate,
}

/// The two arms within a set of patients.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ArmComparison {
    /// The rows of both arms.
    pub patients: usize,
    /// The control arm.
    pub control: Arm,
    /// The treated arm.
    pub treated: Arm,
    /// The difference in means or risks, positive where treatment helps.
    pub benefit: Estimate,
    /// For a binary outcome, the odds of the event if treated over those if not.
    pub odds_ratio: Option<Estimate>,
    /// For a binary outcome, the number needed to treat: 1 / benefit, so negative for harm. It has no
    /// interval where the benefit's holds 0.
    pub nnt: Option<Estimate>,
    /// Whether the odds ratio has Firth's correction, because an arm has one outcome only.
    pub firth: bool,
}

impl ArmComparison {
    /// Without either arm's own events and mean.
    pub(super) fn without_outcomes(self) -> Self {
        let blank = |arm: Arm| Arm { events: None, mean: withheld(), ..arm };
        Self { control: blank(self.control), treated: blank(self.treated), ..self }
    }
}

pub(super) fn withheld() -> Estimate {
    Estimate::undefined(format!("an arm has under {FEWEST_SHOWN} patients"))
}

impl Arms {
    /// Compares the arms among the rows that `keep` accepts.
    pub fn compare(&self, keep: impl Fn(usize) -> bool) -> ArmComparison {
        let rows = self.rows_where(keep);
        self.tabulate(&rows, &self.contrast(&rows))
    }

    /// The table of `rows` for a result. It has no outcomes if an arm has under [`FEWEST_SHOWN`]
    /// patients, since anyone who knows who they are could read theirs from it.
    pub(super) fn tabulate_privately(&self, rows: &[usize], contrast: &Contrast) -> ArmComparison {
        let table = self.tabulate(rows, contrast);
        if !self.has_tiny_arm(rows) {
            return table;
        }
        ArmComparison {
            benefit: withheld(),
            odds_ratio: table.odds_ratio.as_ref().map(|_| withheld()),
            nnt: table.nnt.as_ref().map(|_| withheld()),
            firth: false,
            ..table.without_outcomes()
        }
    }

    pub(super) fn has_tiny_arm(&self, rows: &[usize]) -> bool {
        [false, true].into_iter().any(|arm| {
            let rows: Vec<usize> = self.in_arm(rows, arm).map(|(row, ..)| row).collect();
            !rows.is_empty() && !self.cohort.may_show(&rows)
        })
    }

    fn tabulate(&self, rows: &[usize], contrast: &Contrast) -> ArmComparison {
        let benefit = self.benefit_estimate(contrast);
        let firth = self.binary() && contrast.needs_firth();
        let odds_ratio = || match contrast.log_odds_ratio(firth) {
            Ok(log) => log.tested().map(f64::exp),
            Err(undefined) => undefined.into(),
        };
        ArmComparison {
            patients: rows.len(),
            control: self.arm(rows, false, contrast.control.as_ref()),
            treated: self.arm(rows, true, contrast.treated.as_ref()),
            odds_ratio: self.binary().then(odds_ratio),
            nnt: self.binary().then(|| number_needed(&benefit)),
            benefit,
            firth,
        }
    }

    fn arm(&self, rows: &[usize], treated: bool, mean: Option<&Average>) -> Arm {
        let events = self.in_arm(rows, treated).filter(|&(.., y)| y == 1.);
        let mean = match mean {
            None => Estimate::undefined("the arm has no patients"),
            Some(rate) if self.binary() => Proportion::of(rate).exact(),
            Some(mean) => mean.influence.estimate(),
        };
        let patients = self.in_arm(rows, treated).count();
        Arm { patients, events: self.binary().then(|| events.count()), mean }
    }
}

impl Contrast {
    /// Both arms' rates, if they say something about the odds ratio.
    fn rates(&self) -> Result<[&Average; 2], Undefined> {
        match (&self.control, &self.treated) {
            (Some(a), Some(b))
                if Proportion::of(a).is_extreme() && a.influence.value == b.influence.value =>
            {
                Err(Undefined("every patient has the same outcome".into()))
            }
            (Some(control), Some(treated)) => Ok([control, treated]),
            _ => Err(Undefined("an arm has no patients".into())),
        }
    }

    /// Whether the maximum-likelihood odds ratio is 0 or infinite.
    pub(super) fn needs_firth(&self) -> bool {
        self.rates().is_ok_and(|rates| rates.iter().any(|rate| Proportion::of(rate).is_extreme()))
    }

    /// In a model with one parameter per cell, Firth's correction adds a half to each count.
    pub(super) fn log_odds_ratio(&self, firth: bool) -> Result<Influence, Undefined> {
        let [control, treated] = self.rates()?.map(|rate| {
            if firth {
                let (with, without) = Proportion::of(rate).counts();
                let (with, without) = (with + 0.5, without + 0.5);
                return Influence::independent(
                    (with / without).ln(),
                    with.recip() + without.recip(),
                );
            }
            let p = rate.influence.value;
            Influence::combine(hte_solve::logit(p), [(1. / (p * (1. - p)), &rate.influence)])
        });
        Ok(treated.minus(&control))
    }
}

pub(super) fn number_needed(benefit: &Estimate) -> Estimate {
    match (benefit.value(), benefit.interval()) {
        (Err(undefined), _) => undefined.into(),
        (Ok(value), _) if value.abs() < 1e-12 => Estimate::undefined("the benefit is 0"),
        (Ok(value), Ok((low, high))) if low * high > 0. => {
            Estimate::between(value.recip(), high.recip(), low.recip())
        }
        (Ok(value), _) => Estimate::point(value.recip()).without_interval("the benefit may be 0"),
    }
}
