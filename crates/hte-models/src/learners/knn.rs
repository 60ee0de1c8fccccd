//! k-nearest neighbours.

use std::collections::HashMap;
use std::sync::Arc;

use hte_core::{
    AnyModel, Cohort, Context, Error, Frame, Learner, Load, Loader, Mean, Model, Names,
    PatientRows, Result, Saved, gather, require,
};
use hte_solve::Moments;
use hte_solve::neighbours::{Axis, Metric, Neighbour, Neighbours};
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

/// The weighted mean outcome of the k nearest training rows, by Euclidean distance on columns that
/// it standardises itself. Rows tied for the last places share them.
///
/// The model is the training data, so it is saved only under [`PatientRows::Keep`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Knn {
    k: Option<usize>,
}

impl Knn {
    /// The most training rows that are kept, since every prediction looks at all of them. Of more, a
    /// seeded sample is taken, with a note.
    pub const MOST_DONORS: usize = 50_000;

    /// With k the rows of as many patients as the square root of their number.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of neighbours.
    pub fn k(self, k: usize) -> Self {
        Self { k: Some(k) }
    }
}

impl Learner for Knn {
    type Output = Mean;
    type Model = AnyModel<Mean>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        if cohort.len() > Self::MOST_DONORS {
            cx.note(format!("k-nearest neighbours keeps a sample of {} rows", Self::MOST_DONORS));
            let kept = cx.child("donors").sample(cohort.len(), Self::MOST_DONORS);
            return self.fit(&cohort.subset(&kept), cx);
        }
        let (rows, patients) = (cohort.len(), cohort.patients().1.max(1));
        let k = self.k.unwrap_or(patients.isqrt() * rows / patients);
        require(k > 0, "the number of neighbours", "at least 1", k)?;
        let mut axes = vec![];
        for name in cohort.covariates().names() {
            let values = cohort.covariates().complete(name).map_err(|e| cohort.locate(e))?;
            if let Some(Moments { mean, sd }) = Moments::of(&values, cohort.weights())
                && sd > 0.
            {
                axes.push((name.clone(), Metric::Scaled { centre: mean, scale: sd }, values));
            }
        }
        let weights = (0..rows).map(|row| cohort.weight(row)).collect();
        Ok(Arc::new(KnnModel::new(Donors { k, axes, y: cohort.y().to_vec(), weights })?))
    }
}

/// A fitted [`Knn`].
#[derive(Debug, Clone)]
pub(crate) struct KnnModel {
    donors: Donors,
    search: Neighbours,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Donors {
    k: usize,
    axes: Vec<(String, Metric, Arc<Vec<f64>>)>,
    y: Vec<f64>,
    weights: Vec<f64>,
}

impl Donors {
    /// The mean outcome of rows that each count for a share of their weight.
    fn mean(&self, shares: impl Iterator<Item = (usize, f64)>) -> f64 {
        let (sum, total) = shares.fold((0., 0.), |(sum, total), (row, share)| {
            let weight = share * self.weights[row];
            (sum + weight * self.y[row], total + weight)
        });
        sum / total
    }
}

impl KnnModel {
    fn new(donors: Donors) -> Result<Self> {
        let axis = |(_, metric, values): &(_, Metric, Arc<Vec<f64>>)| Axis {
            values: values.clone(),
            metric: *metric,
        };
        let search = Neighbours::new(donors.y.len(), donors.axes.iter().map(axis).collect())?;
        Ok(Self { donors, search })
    }
}

impl Model for KnnModel {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        let donors = &self.donors;
        if donors.axes.is_empty() {
            let mean = donors.mean((0..donors.y.len()).map(|row| (row, 1.)));
            return Ok(Mean(vec![mean; covariates.len()]));
        }
        // Equal rows are searched only once, since each of them has many tied neighbours.
        let x = covariates.matrix(&self.columns())?;
        let (distinct, places) = distinct_rows(x.view());
        let share = |near: &Neighbour| (near.row, near.share);
        let means =
            self.search.visit(x.select(ndarray::Axis(0), &distinct).view(), |_, nearby| {
                donors.mean(nearby.nearest(donors.k).iter().map(share))
            })?;
        Ok(Mean(gather(&means, &places)))
    }

    fn columns(&self) -> Names {
        self.donors.axes.iter().map(|(name, ..)| name.clone()).collect()
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        match rows {
            PatientRows::Keep => Saved::new(Self::KIND, &self.donors),
            PatientRows::Omit => Err(Error::setting(
                "a k-nearest neighbours model",
                "consists of the training patients' rows, so it is \
                 saved only with `PatientRows::Keep` (`--keep-rows`)",
            )),
        }
    }
}

impl Load for KnnModel {
    const KIND: &'static str = "knn";

    fn load(saved: &Saved, _: &Loader) -> Result<Self> {
        let donors: Donors = saved.state()?;
        let Donors { k, y, weights, .. } = &donors;
        saved.ensure(*k > 0 && !y.is_empty(), "it has no neighbours")?;
        let sound = weights.len() == y.len() && weights.iter().all(|&weight| weight > 0.);
        saved.ensure(sound, "not every row has a positive weight")?;
        Self::new(donors).map_err(|error| error.within("the saved \"knn\" model is damaged"))
    }
}

/// The first of each set of equal rows, and each row's place among those.
fn distinct_rows(x: ArrayView2<f64>) -> (Vec<usize>, Vec<usize>) {
    let (mut distinct, mut known) = (vec![], HashMap::new());
    let place = |row: usize| {
        *known.entry(x.row(row).mapv(f64::to_bits)).or_insert_with(|| {
            distinct.push(row);
            distinct.len() - 1
        })
    };
    let places = (0..x.nrows()).map(place).collect();
    (distinct, places)
}
