//! The Qini curve of several arms: the gain from a budget that is spent where it buys most.

use hte_core::{Estimate, Result, Scored, require};
use serde::Serialize;

use super::ArmScores;

/// What a budget buys.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Spending {
    /// The most that may be spent per patient, in the unit of the costs.
    pub budget: f64,
    /// What is spent per patient. It is less once nobody else is predicted to gain.
    pub spent: f64,
    /// The share of patients who are given each arm, the control first.
    pub shares: Vec<f64>,
    /// The benefit per patient over giving everybody the control.
    pub gain: Estimate,
}

/// Moving one row from an arm to a dearer and better one.
struct Step {
    row: usize,
    from: usize,
    to: usize,
    /// The predicted benefit per unit of cost.
    worth: f64,
}

impl ArmScores {
    /// The gain at each of the `budgets`, which are mean costs per patient.
    ///
    /// For each arm but the control, which is free, `predictions` has each row's predicted benefit and
    /// `costs` the cost of one patient. The budget goes to the steps from one arm to a dearer one that
    /// are predicted to gain most for their cost. Each of the `folds` spends its own part of it, and
    /// tied steps share what is left.
    pub fn qini(
        &self,
        predictions: &[Vec<f64>],
        folds: Option<&[usize]>,
        costs: &[f64],
        budgets: &[f64],
    ) -> Result<Vec<Spending>> {
        let (arms, rows) = (self.scores.len() - 1, self.cohort.len());
        require(
            predictions.len() == arms,
            "the predictions",
            "one list an arm",
            predictions.len(),
        )?;
        require(costs.len() == arms, "the costs", "one for each arm", costs.len())?;
        for &cost in costs {
            require(cost.is_finite() && cost > 0., "an arm's cost", "positive", cost)?;
        }
        for &budget in budgets {
            require(budget.is_finite() && budget >= 0., "a budget", "zero or more", budget)?;
        }
        let folds = folds.map_or_else(|| vec![0; rows], <[usize]>::to_vec);
        for own in predictions {
            Scored::new(&self.cohort, own.clone(), Some(folds.clone()))?;
        }

        let costs = [&[0.], costs].concat();
        let mut steps = vec![];
        for row in 0..rows {
            let benefits = [0.].into_iter().chain(predictions.iter().map(|own| own[row]));
            steps.extend(upgrades(row, &Vec::from_iter(benefits), &costs));
        }
        steps.sort_by(|a, b| folds[a.row].cmp(&folds[b.row]).then(b.worth.total_cmp(&a.worth)));
        Ok(budgets.iter().map(|&budget| self.spend(&steps, &folds, &costs, budget)).collect())
    }

    /// `steps` are sorted by fold, and within it by falling worth.
    fn spend(&self, steps: &[Step], folds: &[usize], costs: &[f64], budget: f64) -> Spending {
        let rows = self.cohort.len();
        let share = |row: usize| self.cohort.weight(row) / rows as f64;
        let price = |step: &Step| share(step.row) * (costs[step.to] - costs[step.from]);
        let (mut gains, mut moved, mut spent) = (vec![0.; rows], vec![0.; costs.len()], 0.);
        for in_fold in steps.chunk_by(|a, b| folds[a.row] == folds[b.row]) {
            let members = (0..rows).filter(|&row| folds[row] == folds[in_fold[0].row]);
            let mut left = budget * members.map(share).sum::<f64>();
            for tied in in_fold.chunk_by(|a, b| a.worth == b.worth) {
                let cost: f64 = tied.iter().map(price).sum();
                let part = (left / cost).min(1.);
                for &Step { row, from, to, .. } in tied {
                    gains[row] += part * (self.scores[to][row] - self.scores[from][row]);
                    moved[to] += part * share(row);
                    moved[from] -= part * share(row);
                }
                spent += part * cost;
                left -= cost;
                if left <= 0. {
                    break;
                }
            }
        }

        let gain = self.gain(&moved, |row| gains[row]);
        moved[0] += 1.;
        let shares = moved.into_iter().map(|share| share.clamp(0., 1.)).collect();
        Spending { budget, spent, shares, gain: self.allowing(&gain, gain.gain.tested()) }
    }
}

/// One row's steps from the control along the upper convex hull of cost and benefit. Each is worth no
/// more than the one before, and an arm below the hull is never the best use of a budget.
fn upgrades(row: usize, benefits: &[f64], costs: &[f64]) -> Vec<Step> {
    let (mut steps, mut from) = (vec![], 0);
    loop {
        let step = |to: usize| {
            let worth = (benefits[to] - benefits[from]) / (costs[to] - costs[from]);
            Step { row, from, to, worth }
        };
        let better = |&to: &usize| costs[to] > costs[from] && benefits[to] > benefits[from];
        let candidates = (0..costs.len()).rev().filter(better).map(step);
        let Some(best) = candidates.max_by(|a, b| a.worth.total_cmp(&b.worth)) else {
            return steps;
        };
        from = best.to;
        steps.push(best);
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use hte_core::{Cohort, Frame, Seed};
    use rand::RngExt;

    use super::*;

    #[test]
    fn spending_reaches_the_optimum_of_the_linear_programme() -> Result<()> {
        let (mut rng, rows, costs) = (Seed(1).rng(), 40, [1., 2.5, 4.]);
        let mut benefits =
            |cost: f64| (0..rows).map(|_| cost * rng.random_range(-0.5..1.)).collect();
        let benefits: Vec<Vec<f64>> = costs.map(&mut benefits).to_vec();
        let cohort = Cohort::desirable(Frame::empty(rows), vec![0.; rows])?;
        let scores = ArmScores::new(&cohort, benefits.clone())?;
        for point in scores.qini(&benefits, None, &costs, &[0., 0.3, 1., 2., 4.])? {
            // By duality the optimum is the least of this bound over all prices of the budget.
            let bound = |price: f64| {
                let surplus = |row| {
                    (0..3).map(|arm| benefits[arm][row] - price * costs[arm]).fold(0., f64::max)
                };
                price * point.budget + (0..rows).map(surplus).sum::<f64>() / rows as f64
            };
            let optimum =
                (0..=2000).map(|step| bound(f64::from(step) / 2e3)).fold(f64::MAX, f64::min);
            assert_abs_diff_eq!(point.gain.value()?, optimum, epsilon = 1e-4);
            let cost: f64 =
                point.shares[1..].iter().zip(costs).map(|(share, cost)| share * cost).sum();
            assert_abs_diff_eq!(point.spent, cost, epsilon = 1e-9);
            assert!(point.spent <= point.budget + 1e-9);
        }
        Ok(())
    }

    #[test]
    fn tied_patients_share_the_budget_of_their_own_fold() -> Result<()> {
        let cohort = Cohort::desirable(Frame::empty(4), [0.; 4])?;
        let scores = ArmScores::new(&cohort, vec![vec![1., 3., 10., 30.]])?;
        let curve = scores.qini(&[vec![5., 5., 1., 1.]], Some(&[0, 0, 1, 1]), &[2.], &[1.])?;
        assert_abs_diff_eq!(curve[0].gain.value()?, 5.5, epsilon = 1e-12);
        Ok(())
    }
}
