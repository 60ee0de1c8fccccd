//! A model's partial dependence on its leading covariates.

use hte_core::Estimate;
use hte_models::{Dependence, DependencePoint};

use crate::Page;
use crate::chart::{Axis, Panels, Plot};

/// One panel for each of the `curves`, all on the same `axis` of predictions.
pub(crate) fn dependence(page: &mut Page, curves: &[Dependence], mut axis: Axis) {
    if curves.iter().all(|curve| curve.points.is_empty()) {
        return;
    }
    let points = || curves.iter().flat_map(|curve| &curve.points);
    for point in points() {
        let (low, high) = point.band.unwrap_or((point.mean, point.mean));
        axis = axis.including(low).including(high);
    }

    let mut caption = String::from(
        "Partial dependence: the mean prediction with a column set to one value in every patient. \
         It describes the model, not what changing the column would do.",
    );
    if points().any(|point| point.band.is_some()) {
        caption += " The band is the mean of the patients' 95% intervals, which is conservative.";
    }
    let panels = curves.iter().map(|curve| (curve.column.clone(), panel(&curve.points, &axis)));
    page.figure("partial dependence", caption, Panels::from_iter(panels));
}

fn panel(points: &[DependencePoint], axis: &Axis) -> Plot {
    let estimate = |point: &DependencePoint| match point.band {
        Some((low, high)) => Estimate::between(point.mean, low, high),
        None => Estimate::point(point.mean),
    };
    let estimates: Vec<Estimate> = points.iter().map(estimate).collect();
    let values: Option<Vec<f64>> = points.iter().map(|point| point.value).collect();
    match values.filter(|values| values.len() > 2) {
        Some(values) => {
            Plot::new(Axis::linear(""), axis.clone()).curve("", values.into_iter().zip(&estimates))
        }
        None => Plot::new(Axis::categories("", points.iter().map(|own| &own.label)), axis.clone())
            .estimates("", (0..).map(f64::from).zip(&estimates)),
    }
}
