//! A column's scale and cuts, which turn shapes into factors.

use super::Sample;
use super::factor::Factor;
use super::term::Shape;
use crate::FEWEST_PATIENTS;
use crate::kernel::moments;

/// Cuts are found in at most so many rows.
const MOST_SORTED: usize = 8_192;
const MOST_CUTS: usize = 255;
/// Lines level off this many standard deviations from the mean, so that none is extrapolated far. For
/// an outcome, which tells more in each row, they go on to just beyond the furthest value.
const REACH: f64 = 4.;
/// The share of a column's cuts that a ramp of each width covers on either side.
pub(super) const WIDTHS: [f64; 4] = [0., 0.1, 0.21, 0.36];

/// Cuts and bounds are in standard deviations from the mean.
pub(super) struct Profile {
    /// Among the sample's columns.
    pub position: usize,
    mean: f64,
    sd: f64,
    pub two_valued: bool,
    pub bounds: [f64; 2],
    /// In rising order.
    pub cuts: Vec<Cut>,
}

/// A point halfway between two of a column's values.
pub(super) struct Cut {
    pub at: f32,
    /// The share of the rows on its smaller side.
    pub tail: f64,
}

impl Profile {
    /// `None` if the column is constant. The sample's weights sum to `total`.
    pub(super) fn of(sample: &Sample, position: usize, total: f64) -> Option<Self> {
        let (values, weights) = (sample.columns[position], sample.weights);
        let (mean, sd) =
            Some(moments(values, weights, total)).filter(|&(mean, sd)| sd > 1e-12 * mean.abs())?;
        let other = values.iter().copied().find(|&value| value != values[0])?;
        let two_valued = values.iter().all(|&value| value == values[0] || value == other);
        // An indicator is scaled as if half the rows had it, since a rare category is no likelier
        // to have a large effect.
        let sd = if two_valued { (other - values[0]).abs() / 2. } else { sd };
        let mut profile =
            Self { position, mean, sd, two_valued, bounds: [-REACH, REACH], cuts: vec![] };

        if two_valued {
            let at = profile.standardise((values[0] + other) / 2.);
            profile.cuts.push(Cut { at, tail: 0.5 });
            return Some(profile);
        }
        let spaced = values.iter().step_by(values.len().div_ceil(MOST_SORTED));
        let mut sorted: Vec<f32> = spaced.map(|&value| profile.standardise(value)).collect();
        sorted.sort_unstable_by(f32::total_cmp);
        if !sample.is_effect() {
            let [low, high] = [0, sorted.len() - 1].map(|at| f64::from(sorted[at]));
            profile.bounds = [low.floor().min(-REACH), high.ceil().max(REACH)];
        }
        profile.cuts = cuts(&sorted);
        Some(profile)
    }

    pub(super) fn standardise(&self, value: f64) -> f32 {
        ((value - self.mean) / self.sd) as f32
    }

    /// The factor over the standardised `column`. It has a standard deviation near 1 when its cut is
    /// near the median.
    pub(super) fn factor(&self, column: usize, shape: Shape) -> Factor {
        let line = Factor { column, origin: 0., slope: 1., bounds: self.bounds, squared: false };
        let at = |cut: usize| f64::from(self.cuts[cut.min(self.cuts.len() - 1)].at);
        let towards = |rising: bool, slope: f64| if rising { slope } else { -slope };
        match shape {
            Shape::Line => line,
            Shape::Square => Factor {
                slope: 0.85,
                squared: true,
                bounds: self.bounds.map(|end| 0.85 * end),
                ..line
            },
            Shape::Hinge { cut, rising } => {
                let (origin, slope) = (at(cut.into()), towards(rising, 1.7));
                let top = (self.bounds[usize::from(rising)] - origin) * slope;
                Factor { origin, slope, bounds: [0., top], ..line }
            }
            Shape::Ramp { cut, width, rising } => {
                let cut = usize::from(cut);
                let reach = (WIDTHS[usize::from(width)] * self.cuts.len() as f64).ceil() as usize;
                let (low, high) = (at(cut.saturating_sub(reach)), at(cut + reach));
                let slope = towards(rising, 2. / (high - low).max(1e-7));
                Factor { origin: if rising { low } else { high }, slope, bounds: [0., 2.], ..line }
            }
        }
    }

    /// The same factor over the sample's column, in that column's own unit.
    pub(super) fn in_own_unit(&self, shape: Shape) -> Factor {
        let factor = self.factor(self.position, shape);
        Factor {
            origin: self.mean + self.sd * factor.origin,
            slope: factor.slope / self.sd,
            ..factor
        }
    }
}

/// Cuts that leave five rows on either side, spread evenly over the rows where there are too many.
fn cuts(sorted: &[f32]) -> Vec<Cut> {
    let rows = sorted.len();
    let parts = |&below: &usize| sorted[below] - sorted[below - 1] > 1e-5;
    let mut places: Vec<usize> =
        (FEWEST_PATIENTS..(rows + 1).saturating_sub(FEWEST_PATIENTS)).filter(parts).collect();
    if places.len() > MOST_CUTS {
        places.dedup_by_key(|below| *below * MOST_CUTS / rows);
    }
    let cut = |below: usize| Cut {
        at: (sorted[below - 1] + sorted[below]) / 2.,
        tail: below.min(rows - below) as f64 / rows as f64,
    };
    places.into_iter().map(cut).collect()
}
