//! Two doses as one treatment.

use hte_core::{Cohort, Error, Result, Role, require};
use hte_metrics::{Baseline, By, FEWEST_SHOWN, baseline};
use hte_solve::Quantiles;
use serde::Serialize;

const MOST_OFFSETS: usize = 50;
/// About so many bins along each dose.
const BINS: f64 = 12.;

/// Parts patients by a line through the plane of two doses: those with
/// `second < offset + slope × first` are the treated, who had much of the first and little of the second.
///
/// ```
/// use hte_core::{Cohort, Frame};
/// use hte_studies::Doses;
///
/// let doses = Frame::new([("fluid", vec![5.2, 1.7]), ("pressor", vec![0., 0.04])])?;
/// let cohort = Doses::new("fluid", "pressor", 0.02, -0.04).assign(&Cohort::adverse(doses, [0., 1.])?)?;
/// assert_eq!(cohort.treated()?, [true, false]);
/// assert!(cohort.covariates().names().is_empty());
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Doses {
    /// The column of the dose that is high in the treated.
    pub first: String,
    /// The column of the dose that is low in the treated.
    pub second: String,
    /// The line's slope, in units of the second per unit of the first.
    pub slope: f64,
    /// The line's height where the first dose is 0.
    pub offset: f64,
    /// The offsets of the sensitivity analysis.
    pub offsets: Vec<f64>,
}

/// How the doses lie, and how the line parted them.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct DoseSplit {
    /// The line.
    pub line: Doses,
    /// Each arm's doses.
    pub by_arm: Baseline,
    /// The cells of a grid that hold five patients or more.
    pub cells: Vec<DoseCell>,
}

/// The patients within a span of each dose.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DoseCell {
    /// The span of the first dose.
    pub first: (f64, f64),
    /// The span of the second dose.
    pub second: (f64, f64),
    /// How many there are.
    pub patients: usize,
}

impl Doses {
    /// A line without a sensitivity analysis.
    pub fn new(first: &str, second: &str, slope: f64, offset: f64) -> Self {
        Self { first: first.into(), second: second.into(), slope, offset, offsets: vec![] }
    }

    /// Has a study repeated at each of these offsets, up to 50.
    pub fn offsets(self, offsets: impl IntoIterator<Item = f64>) -> Self {
        Self { offsets: offsets.into_iter().collect(), ..self }
    }

    /// Turns two of the covariates into an observational treatment. They are covariates no longer,
    /// and rows that lack either are dropped.
    pub fn assign(&self, cohort: &Cohort) -> Result<Cohort> {
        self.parted(cohort)?.without_covariates(&[&self.first, &self.second], Role::Treatment)
    }

    pub(super) fn describe(&self, cohort: &Cohort) -> Result<DoseSplit> {
        let cohort = self.parted(cohort)?;
        let doses = cohort.covariates().select(&[&self.first, &self.second])?;
        let (first, second) = (doses.numbers(&self.first)?, doses.numbers(&self.second)?);
        let (across, up) = (bin_width(&first), bin_width(&second));
        let bin = |(x, y): (&f64, &f64)| ((x / across).floor() as i64, (y / up).floor() as i64);
        let mut bins: Vec<_> = first.iter().zip(second.iter()).map(bin).collect();
        bins.sort_unstable();
        let span = |bin: i64, width: f64| (bin as f64 * width, (bin as f64 + 1.) * width);
        let cell = |same: &[(i64, i64)]| DoseCell {
            first: span(same[0].0, across),
            second: span(same[0].1, up),
            patients: same.len(),
        };
        let cells =
            bins.chunk_by(|a, b| a == b).filter(|same| same.len() >= FEWEST_SHOWN).map(cell);
        let by_arm = baseline(&cohort.with_covariates(doses)?, By::Arm)?;
        Ok(DoseSplit { line: self.clone(), by_arm, cells: cells.collect() })
    }

    fn parted(&self, cohort: &Cohort) -> Result<Cohort> {
        let Self { first, second, slope, offset, offsets } = self;
        for &value in [slope, offset].into_iter().chain(offsets) {
            require(value.is_finite(), "the slope and each offset", "finite", value)?;
        }
        require(offsets.len() <= MOST_OFFSETS, "the offsets", "at most 50", offsets.len())?;
        if cohort.design().is_some() {
            return Err(Error::setting("the doses", "cannot be given beside a treatment"));
        }
        if cohort.covariates().resolve(first)? == cohort.covariates().resolve(second)? {
            return Err(Error::column(first, "cannot be both doses"));
        }
        let read = |cohort: &Cohort| {
            let numbers = |name| cohort.covariates().numbers(name).map_err(|e| cohort.locate(e));
            Ok::<_, Error>((numbers(first)?, numbers(second)?))
        };
        let (x, y) = read(cohort)?;
        let cohort =
            cohort.drop_where("a dose is missing", |row| x[row].is_nan() || y[row].is_nan())?;
        let (x, y) = read(&cohort)?;
        // Doses are recorded to few decimals, so many lie on the line. Rounding must not part them.
        let below =
            |(x, y): (&f64, &f64)| y - offset - slope * x < -1e-12 * (y.abs() + offset.abs());
        let parted = cohort.observational(x.iter().zip(y.iter()).map(below));
        parted.map_err(|error| {
            error.within(format!("with the line {second} = {offset} + {slope} × {first}"))
        })
    }
}

/// A round width: 1, 2 or 5 times a power of ten, so that no edge is somebody's dose.
fn bin_width(values: &[f64]) -> f64 {
    let span = Quantiles::of(values).map_or(0., |sorted| sorted.at(0.99) - sorted.at(0.01)) / BINS;
    let power = 10_f64.powf(span.log10().floor());
    let width = [1., 2., 5., 10.].map(|step| step * power).into_iter().find(|&w| w >= 0.8 * span);
    width.filter(|width| width.is_normal()).unwrap_or(1.)
}
