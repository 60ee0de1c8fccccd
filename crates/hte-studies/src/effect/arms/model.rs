//! One model of benefit for each arm, and the arm that they advise.

use hte_core::{
    AnyModel, Benefit, Categorical, Error, Estimate, Frame, Load, Loader, Model, Names,
    PatientRows, Result, Saved, distinct_names, gather,
};
use hte_resample::Folds;
use serde::{Deserialize, Serialize};

/// The final models of a study of several arms.
///
/// It predicts the column `benefit of LEVEL` for each arm but the control, with `low of LEVEL` and
/// `high of LEVEL` if its model gives 95% intervals. Then comes `best`: the arm whose benefit is
/// highest, or the control if none is above the threshold.
#[derive(Clone)]
pub struct ArmModels {
    state: State,
    models: Vec<AnyModel<Benefit>>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct State {
    arms: Names,
    threshold: f64,
}

impl ArmModels {
    pub(super) fn new(arms: &[String], models: Vec<AnyModel<Benefit>>, threshold: f64) -> Self {
        Self { state: State { arms: arms.to_vec(), threshold }, models }
    }

    /// The names of the arms, the control first.
    pub fn arms(&self) -> &[String] {
        &self.state.arms
    }

    /// The model of each arm but the control.
    pub fn models(&self) -> &[AnyModel<Benefit>] {
        &self.models
    }
}

impl Model for ArmModels {
    type Output = Frame;

    fn predict(&self, covariates: &Frame) -> Result<Frame> {
        let predicted = self.models.iter().map(|model| Predicted::by(model, covariates));
        table(self.arms(), &predicted.collect::<Result<Vec<_>>>()?, self.state.threshold)
    }

    fn columns(&self) -> Names {
        distinct_names(self.models.iter().flat_map(|model| model.columns()))
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        let parts = self.models.iter().map(|model| model.save(rows)).collect::<Result<_>>()?;
        Ok(Saved::new(Self::KIND, &self.state)?.with_parts(parts))
    }
}

impl Load for ArmModels {
    const KIND: &'static str = "several_arms";

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        let (state, models): (State, Vec<_>) = (saved.state()?, loader.load_parts(saved)?);
        let fits = !models.is_empty() && state.arms.len() == models.len() + 1;
        saved.ensure(fits, "it needs one model for each arm but the control")?;
        saved.ensure(distinct_names(&state.arms) == state.arms, "two arms have one name")?;
        Ok(Self { state, models })
    }
}

/// One arm's predicted benefits, with the ends of their intervals or NaN.
pub(super) struct Predicted {
    pub(super) benefits: Vec<f64>,
    ends: Vec<(f64, f64)>,
}

const NO_INTERVAL: (f64, f64) = (f64::NAN, f64::NAN);

impl Predicted {
    pub(super) fn by(model: &AnyModel<Benefit>, covariates: &Frame) -> Result<Self> {
        let benefits = model.predict(covariates)?.0;
        let ends = |own: &Estimate| own.interval().unwrap_or(NO_INTERVAL);
        let ends = match model.intervals(covariates)? {
            Some(intervals) => intervals.iter().map(ends).collect(),
            None => vec![NO_INTERVAL; covariates.len()],
        };
        if benefits.len() != covariates.len() || ends.len() != covariates.len() {
            return Err(Error::Mismatch("the model must give one prediction for each row".into()));
        }
        match benefits.iter().position(|benefit| !benefit.is_finite()) {
            Some(row) => Err(Error::cell("benefit", row, "the prediction is not finite")),
            None => Ok(Self { benefits, ends }),
        }
    }

    /// Puts each fold's predictions in the order of the held-out rows.
    pub(super) fn join(parts: &[Self], folds: &Folds) -> Result<Self> {
        let benefits = folds.join(&Vec::from_iter(parts.iter().map(|own| &own.benefits[..])))?;
        let mut ends = vec![NO_INTERVAL; folds.rows().last().map_or(0, |last| last + 1)];
        for (fold, part) in folds.list().iter().zip(parts) {
            fold.held_out.iter().zip(&part.ends).for_each(|(&row, &own)| ends[row] = own);
        }
        Ok(Self { benefits, ends: gather(&ends, folds.rows()) })
    }
}

/// The number of each row's best arm. A tie goes to the control, and then to the earlier arm.
pub(super) fn best_arms(predicted: &[Predicted], threshold: f64) -> Vec<usize> {
    let best = |row: usize| {
        let (mut best, mut most) = (0, threshold);
        for (at, own) in predicted.iter().enumerate() {
            if own.benefits[row] > most {
                (best, most) = (at + 1, own.benefits[row]);
            }
        }
        best
    };
    (0..predicted.first().map_or(0, |own| own.benefits.len())).map(best).collect()
}

/// The columns that [`ArmModels`] describes.
pub(super) fn table(arms: &[String], predicted: &[Predicted], threshold: f64) -> Result<Frame> {
    let best = best_arms(predicted, threshold);
    let mut table = Frame::empty(best.len());
    for (arm, own) in arms[1..].iter().zip(predicted) {
        table = table.with(format!("benefit of {arm}"), own.benefits.clone())?;
        let (low, high): (Vec<f64>, Vec<f64>) = own.ends.iter().copied().unzip();
        if low.iter().any(|end| !end.is_nan()) {
            table =
                table.with(format!("low of {arm}"), low)?.with(format!("high of {arm}"), high)?;
        }
    }
    table.with("best", Categorical::new(best.into_iter().map(|arm| &arms[arm])))
}
