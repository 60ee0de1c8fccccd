//! Giving back the effect of treatment that an outcome learner shrinks away.

use hte_core::{
    AnyModel, Cohort, Context, Frame, Learner, Linear, Load, Loader, Mean, Model, Names,
    PatientRows, Result, Saved, Term, distinct_names,
};
use hte_resample::{Split, cross_fit};
use hte_solve::{Family, Firth, regress};
use ndarray::{Axis, aview1};
use serde::{Deserialize, Serialize};

use crate::TREATED;
use crate::linear::{bounded_link, family_of, problem};

/// An arm's mean residual of under so many standard errors adds at most 4% to its squared error.
const NEGLIGIBLE: f64 = 0.2;
/// With more rows, one fold of the five is enough to fix the shifts.
const MOST_CROSS_FITTED: usize = 50_000;

/// Makes an outcome learner right on average in both arms of the column [`TREATED`].
///
/// A learner that shrinks the treatment with the other covariates puts the untreated risk too near
/// that of both arms. If its residuals show that, each arm's log odds (or continuous mean) get an
/// unpenalised shift, fitted to predictions from five-fold cross-validation, or from one such fold
/// above 50,000 rows. Otherwise, and without
/// that column, it is the learner itself. [`Strategy::around`](crate::Strategy::around) applies it.
///
/// The shift suits a learner that shrinks alike in every fit. Early stopping does not, and then
/// about half of the error remains, so fit such boosting [in each arm](crate::ByArm).
#[derive(Debug, Clone)]
pub struct Unshrunk<L>(pub L);

/// A fitted [`Unshrunk`]. Without a shift it is saved as the learner's own model.
#[derive(Debug, Clone)]
pub struct UnshrunkModel<M> {
    /// The learner's own model.
    pub model: M,
    shift: Option<Shift>,
}

/// What is added to the model's linear predictor.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Shift {
    family: Family,
    intercept: f64,
    treated: f64,
}

impl<L: Learner<Output = Mean>> Learner for Unshrunk<L> {
    type Output = Mean;
    type Model = UnshrunkModel<L::Model>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        if !cohort.covariates().has(TREATED) {
            return Ok(UnshrunkModel { model: self.0.fit(cohort, cx)?, shift: None });
        }
        let treated = cohort.covariates().complete(TREATED)?;
        let (model, fitted) = self.0.fit_predict(cohort, cx)?;
        cohort.check_length("predictions", fitted.len())?;
        if [0., 1.].iter().all(|&arm| is_unbiased(cohort, &fitted, |row| treated[row] == arm)) {
            return Ok(UnshrunkModel { model, shift: None });
        }
        // The training rows understate the shrinkage, so the shift is fitted to held-out ones. The
        // training rows are used only if the learner cannot be fitted in some fold.
        let split =
            if cohort.len() > MOST_CROSS_FITTED { Split::Holdout(0.2) } else { Split::KFold(5) };
        let held_out = cross_fit(&self.0, cohort, split, &cx.aside().nth(0));
        cx.check()?;
        let shift = match held_out {
            Ok(held_out) => Shift::fit(&cohort.subset(&held_out.rows), &held_out.predictions),
            Err(_) => Shift::fit(cohort, &fitted),
        };
        Ok(UnshrunkModel { model, shift: Some(shift?) })
    }
}

/// Whether the residuals of the rows `in_arm` add up to next to nothing.
fn is_unbiased(cohort: &Cohort, fitted: &[f64], in_arm: impl Fn(usize) -> bool) -> bool {
    let residual = |row: usize| cohort.weight(row) * (cohort.y()[row] - fitted[row]);
    let residuals = (0..cohort.len()).filter(|&row| in_arm(row)).map(residual);
    let (sum, squares) = residuals.fold((0., 0.), |(sum, squares), r| (sum + r, squares + r * r));
    // The test is strict, so that it fails a model that merely repeats every outcome.
    sum * sum < NEGLIGIBLE * NEGLIGIBLE * squares
}

impl Shift {
    fn fit(cohort: &Cohort, means: &[f64]) -> Result<Self> {
        let (family, treated) = (family_of(cohort), cohort.covariates().complete(TREATED)?);
        let offset: Vec<f64> = means.iter().map(|&mean| bounded_link(family, mean)).collect();
        let problem = problem(aview1(&treated).insert_axis(Axis(1)), cohort).offset(&offset);
        let fit = regress(&problem, Firth::IfSeparated)?.coefficients;
        Ok(Self { family, intercept: fit.intercept, treated: fit.weights[0] })
    }

    fn apply(self, mean: f64, treated: f64) -> f64 {
        self.family.mean(bounded_link(self.family, mean) + self.intercept + self.treated * treated)
    }
}

impl<M: Model<Output = Mean>> Model for UnshrunkModel<M> {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        let means = self.model.predict(covariates)?;
        let Some(shift) = self.shift else { return Ok(means) };
        let treated = covariates.complete(TREATED)?;
        Ok(Mean(means.iter().zip(treated.iter()).map(|(&mean, &t)| shift.apply(mean, t)).collect()))
    }

    fn columns(&self) -> Names {
        distinct_names(self.model.columns().into_iter().chain(self.shift.map(|_| TREATED.into())))
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        let model = self.model.save(rows)?;
        let Some(shift) = &self.shift else { return Ok(model) };
        Ok(Saved::new(UnshrunkModel::KIND, shift)?.with_parts(vec![model]))
    }

    fn linear(&self) -> Option<Linear> {
        let mut linear = self.model.linear()?;
        if let Some(shift) = self.shift {
            let (term, weight) = (Term::Column(TREATED.into()), linear.weight(TREATED));
            linear.intercept += shift.intercept;
            linear.terms.retain(|(own, _)| *own != term);
            linear.terms.push((term, weight + shift.treated));
        }
        Some(linear)
    }
}

impl Load for UnshrunkModel<AnyModel<Mean>> {
    const KIND: &'static str = "unshrunk";

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        Ok(Self { model: loader.load(saved.part(0)?)?, shift: Some(saved.state()?) })
    }
}

#[cfg(test)]
mod tests {
    use hte_core::Seed;
    use hte_resample::Tunable;
    use rand::RngExt;

    use super::*;
    use crate::{Boosting, Forest, Knn, Network, Penalised, Regression, Strategy, Svm};

    fn noise(seed: u64, rows: usize) -> Result<Frame> {
        let mut rng = Seed(seed).rng();
        Frame::from_array(ndarray::Array2::from_shape_fn((rows, 20), |_| rng.random()).view())
    }

    /// Whatever their 20 covariates, 40% of the controls and 20% of the treated have the event.
    fn trial(rows: usize, unit: f64) -> Result<Cohort> {
        let y = (0..rows).map(|row| unit * f64::from(row / 2 % 5 < 2 - row % 2));
        Cohort::adverse(noise(1, rows)?, y)?.randomised((0..rows).map(|row| row % 2 == 1))
    }

    #[test]
    fn one_fold_restores_the_untreated_risk_of_a_large_cohort() -> Result<()> {
        let empty = Strategy::Model.around(Penalised::lasso().at(9.));
        let model = empty.fit(&trial(60_000, 1.)?, &Context::default())?;
        assert!((model.predict(&noise(2, 1)?)?[0] - 0.4).abs() < 0.005);
        Ok(())
    }

    #[test]
    fn every_learner_gives_new_patients_their_untreated_risk() -> Result<()> {
        let learners = [
            (1., Network::new().units(2).decay(4.).networks(2).boxed()),
            (1., Svm::new().cost(0.0003).boxed()),
            (1., Knn::new().boxed()),
            (1., Forest::new().trees(50).boxed()),
            (1., Boosting::new().rounds(10).without_early_stopping().boxed()),
            (1., Penalised::ridge().at(1.).boxed()),
            (5., Knn::new().boxed()),
        ];
        let new = noise(2, 2000)?;
        for (at, (unit, learner)) in learners.into_iter().enumerate() {
            let (learner, trial) = (Strategy::Model.around(learner), trial(600, unit)?);
            let bias = |means: Mean| means.iter().sum::<f64>() / 2000. / unit - 0.4;
            let (mut shrunk, mut restored) = (0., 0.);
            for cx in (1..=4).map(|seed| Context::new(Seed(seed))) {
                shrunk += bias(learner.fit_plain(&trial, &cx)?.predict(&new)?) / 4.;
                restored += bias(learner.fit(&trial, &cx)?.predict(&new)?).abs() / 4.;
            }
            assert!(shrunk < -0.025 && restored < 0.02, "learner {at}: {restored}, from {shrunk}");
        }
        Ok(())
    }

    #[test]
    fn a_regression_is_left_alone_and_a_shift_is_in_the_linear_predictor() -> Result<()> {
        let (trial, cx) = (trial(600, 1.)?, Context::default());
        assert!(Strategy::Model.around(Regression::new()).fit(&trial, &cx)?.inner.shift.is_none());

        let empty = Strategy::Model.around(Penalised::lasso().at(9.)).fit(&trial, &cx)?;
        let linear = empty.inner.linear().unwrap();
        assert!((linear.intercept - f64::ln(0.4 / 0.6)).abs() < 1e-3);
        assert!((linear.weight(TREATED) - f64::ln(0.25 * 1.5)).abs() < 1e-3);
        Ok(())
    }
}
