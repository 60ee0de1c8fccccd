//! The weighted average of several models.

use hte_core::{
    AnyModel, Cohort, Context, Frame, Learner, Load, Loader, Mean, Model, Names, PatientRows,
    Result, Saved, distinct_names, require,
};
use hte_resample::Split;
use hte_solve::linalg::gram;
use ndarray::Array2;

use super::{Member, fit_members, out_of_fold};

/// The weighted average of its members' predictions.
#[derive(Clone)]
pub struct Voting {
    members: Vec<Member>,
    weights: Weights,
}

#[derive(Clone)]
enum Weights {
    Given(Vec<f64>),
    Chosen(Split),
}

impl Voting {
    /// With one weight for each member. They are rescaled to add up to 1.
    pub fn weighted(members: Vec<Member>, weights: impl Into<Vec<f64>>) -> Self {
        Self { members, weights: Weights::Given(weights.into()) }
    }

    /// With the weights, none negative and adding up to 1, that give the least squared error (the
    /// Brier score, for risks) on out-of-fold predictions of the training rows.
    pub fn chosen(members: Vec<Member>, split: Split) -> Self {
        Self { members, weights: Weights::Chosen(split) }
    }
}

impl Learner for Voting {
    type Output = Mean;
    type Model = VotingModel;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<VotingModel> {
        let weights = match &self.weights {
            Weights::Given(weights) => shares(weights, self.members.len())?,
            Weights::Chosen(split) => {
                let (held_out, predictions) = out_of_fold(&self.members, cohort, *split, cx)?;
                let error =
                    |(row, member): (usize, usize)| predictions[member][row] - held_out.y()[row];
                let errors = Array2::from_shape_fn((held_out.len(), predictions.len()), error);
                least_on_simplex(&gram(errors.view(), held_out.weights())?)
            }
        };
        Ok(VotingModel { members: fit_members(&self.members, cohort, cx)?, weights })
    }
}

fn shares(weights: &[f64], members: usize) -> Result<Vec<f64>> {
    let one_each = format!("{members}, one for each member");
    require(weights.len() == members, "the number of voting weights", &one_each, weights.len())?;
    for &weight in weights {
        require(weight >= 0., "a voting weight", "at least 0", weight)?;
    }
    let total: f64 = weights.iter().sum();
    require(total > 0. && total.is_finite(), "the sum of voting weights", "positive", total)?;
    Ok(weights.iter().map(|weight| weight / total).collect())
}

/// The shares w that minimise wᵀ `products` w, found by moving weight within each pair in turn.
pub(super) fn least_on_simplex(products: &Array2<f64>) -> Vec<f64> {
    let count = products.nrows();
    let mut weights = ndarray::Array1::from_elem(count, 1. / count as f64);
    for _ in 0..1000 {
        let mut moved = 0.;
        for (to, from) in (0..count).flat_map(|to| (0..to).map(move |from| (to, from))) {
            let slope = (&products.row(to) - &products.row(from)).dot(&weights);
            let own = products[[to, to]] + products[[from, from]];
            let curvature = own - 2. * products[[to, from]];
            if curvature > 1e-12 * own {
                let step = (-slope / curvature).clamp(-weights[to], weights[from]);
                (weights[to], weights[from]) = (weights[to] + step, weights[from] - step);
                moved += step.abs();
            }
        }
        if moved < 1e-10 {
            break;
        }
    }
    weights.to_vec()
}

/// A fitted [`Voting`]. Members of weight 0 are neither asked nor saved.
#[derive(Clone)]
pub struct VotingModel {
    members: Vec<AnyModel<Mean>>,
    weights: Vec<f64>,
}

impl VotingModel {
    /// The fitted members, in the order given.
    pub fn members(&self) -> &[AnyModel<Mean>] {
        &self.members
    }

    /// Each member's share of the vote.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    fn voters(&self) -> impl Iterator<Item = (&AnyModel<Mean>, f64)> {
        self.members.iter().zip(self.weights.iter().copied()).filter(|&(_, weight)| weight > 0.)
    }
}

impl Model for VotingModel {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        let (mut sums, mut total) = (vec![0.; covariates.len()], 0.);
        for (member, weight) in self.voters() {
            let votes = member.predict(covariates)?;
            sums.iter_mut().zip(votes.iter()).for_each(|(sum, vote)| *sum += weight * vote);
            total += weight;
        }
        // The total may miss 1 by rounding, and a risk must not pass it.
        Ok(Mean(sums.into_iter().map(|sum| sum / total).collect()))
    }

    fn columns(&self) -> Names {
        distinct_names(self.voters().flat_map(|(member, _)| member.columns()))
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        let weights: Vec<f64> = self.voters().map(|(_, weight)| weight).collect();
        let parts = self.voters().map(|(member, _)| member.save(rows)).collect::<Result<_>>()?;
        Ok(Saved::new(Self::KIND, &weights)?.with_parts(parts))
    }
}

impl Load for VotingModel {
    const KIND: &'static str = "voting";

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        let weights: Vec<f64> = saved.state()?;
        let sound = shares(&weights, saved.parts().len()).is_ok();
        saved.ensure(sound, "its weights do not suit its members")?;
        Ok(Self { members: loader.load_parts(saved)?, weights })
    }
}
