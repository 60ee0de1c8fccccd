//! Learners made of other learners.

mod stacking;
#[cfg(test)]
mod tests;
mod voting;

use hte_core::{AnyLearner, AnyModel, Cohort, Context, Error, Mean, Result};
use hte_resample::{Split, cross_fit, in_parallel};

pub use stacking::{Stacking, StackingModel};
pub use voting::{Voting, VotingModel};

type Member = AnyLearner<Mean>;

fn fit_members(members: &[Member], cohort: &Cohort, cx: &Context) -> Result<Vec<AnyModel<Mean>>> {
    in_parallel("fitting members", members.len(), cx, |at, cx| members[at].fit(cohort, cx))
}

/// The rows that `split` holds out, and each member's predictions of them, all on the same folds.
fn out_of_fold(
    members: &[Member],
    cohort: &Cohort,
    split: Split,
    cx: &Context,
) -> Result<(Cohort, Vec<Mean>)> {
    let shared = cx.child("out of fold").nth(0);
    let held_out = in_parallel("cross-validating members", members.len(), cx, |at, _| {
        cross_fit(&members[at], cohort, split, &shared).map(|own| (own.rows, own.predictions))
    })?;
    let (rows, _) =
        held_out.first().ok_or_else(|| Error::setting("an ensemble", "needs a member"))?;
    Ok((cohort.subset(rows), held_out.into_iter().map(|(_, predictions)| predictions).collect()))
}
