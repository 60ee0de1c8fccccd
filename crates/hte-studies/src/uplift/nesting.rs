//! The nested bootstrap: draw patients, split them, and only then balance and fit.

use hte_core::{Cohort, Context, Error, Estimate, Result, require};
use hte_resample::{Bootstrap, Split, in_parallel, percentile_interval};
use serde::{Deserialize, Serialize};

use super::UpliftFigures;

/// How often an uplift study repeats itself. It fits its models `resamples × splits × populations`
/// times for each fold of `split`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Nesting {
    /// Bootstrap samples of the patients, from 2 to 10,000.
    pub resamples: usize,
    /// Pseudo-populations drawn from the training rows of each split, up to 100. With 0 those rows
    /// are weighted instead.
    pub populations: usize,
    /// Splits of each bootstrap sample, from 1 to 100.
    pub splits: usize,
    /// How each is split. The copies of a patient always stay together.
    pub split: Split,
}

impl Nesting {
    /// 500 bootstrap samples, five pseudo-populations and two splits of 60% to 40%.
    pub const PUBLISHED: Self =
        Self { resamples: 500, populations: 5, splits: 2, split: Split::Holdout(0.4) };

    /// The default: one weighted three-fold split of each bootstrap sample, in which every patient
    /// is judged once. There are 100 samples of up to 1,000 rows, falling to 20 from 5,000 rows.
    pub fn suited_to(cohort: &Cohort) -> Self {
        let split = match Split::LeaveOneGroupOut.resolve(cohort) {
            Split::KFold(_) => Split::KFold(3),
            _ => Split::GroupedKFold(3),
        };
        let resamples = (100_000 / cohort.len().max(1)).clamp(20, 100);
        Self { resamples, populations: 0, splits: 1, split }
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self { resamples, populations, splits, .. } = *self;
        require((2..=10_000).contains(&resamples), "the resamples", "2 to 10,000", resamples)?;
        require(populations <= 100, "the pseudo-populations", "at most 100", populations)?;
        require((1..=100).contains(&splits), "the splits", "1 to 100", splits)
    }

    /// The mean and percentiles of each of the `observed` figures over the bootstrap samples. A
    /// sample's own figure is the mean over its splits and pseudo-populations.
    ///
    /// `refit` gets the rows of a sample, the context that fixes its split, and that of its fits.
    pub(super) fn run(
        &self,
        cohort: &Cohort,
        observed: &UpliftFigures,
        cx: &Context,
        refit: impl Fn(&[usize], &Context, &Context) -> Result<UpliftFigures> + Sync,
    ) -> Result<UpliftFigures> {
        let resamples = Bootstrap::new(self.resamples).resamples(cohort, cx)?;
        let populations = self.populations.max(1);
        let samples = in_parallel("nested bootstrap", self.resamples, &cx.aside(), |index, cx| {
            let rows = resamples.rows(index);
            let one = |run| refit(&rows, &cx.child("split").nth(run / populations), &cx.nth(run));
            let runs = (0..self.splits * populations).map(|run| one(run).map(values));
            match runs.collect::<Result<Vec<_>>>() {
                Err(Error::Cancelled) => Err(Error::Cancelled),
                runs => Ok(runs.map(|runs| means(&runs))),
            }
        })?;
        if let Some(error) = samples.iter().find_map(|sample| sample.as_ref().err()) {
            let (failed, all) = (samples.iter().filter(|own| own.is_err()).count(), samples.len());
            cx.note(format!("{failed} of {all} bootstrap samples failed, as with: {error}"));
        }

        let samples: Vec<_> = samples.into_iter().map(Result::unwrap_or_default).collect();
        let (mut summary, means) = (observed.clone(), means(&samples));
        for (at, figure) in summary.figures().into_iter().enumerate() {
            *figure = match means.get(at).copied().flatten() {
                Some(mean) => {
                    percentile_interval(Ok(mean), samples.iter().map(|own| *own.get(at)?))
                }
                None => Estimate::undefined("no bootstrap sample gave it"),
            };
        }
        Ok(summary)
    }
}

fn values(mut performance: UpliftFigures) -> Vec<Option<f64>> {
    performance.figures().into_iter().map(|figure| figure.value().ok()).collect()
}

/// The mean of each figure, over the runs in which it is defined.
fn means(runs: &[Vec<Option<f64>>]) -> Vec<Option<f64>> {
    let mean = |at: usize| {
        let defined: Vec<f64> = runs.iter().filter_map(|run| *run.get(at)?).collect();
        (!defined.is_empty()).then(|| defined.iter().sum::<f64>() / defined.len() as f64)
    };
    (0..runs.iter().map(Vec::len).max().unwrap_or(0)).map(mean).collect()
}
