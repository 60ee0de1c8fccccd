//! What metrics accept in place of a cohort.

use hte_core::{Cohort, Direction, Error, Frame, Result};
use ndarray::{ArrayBase, Data, Ix1};

/// The patients whose scores a metric judges.
///
/// That is a [`Cohort`]; or plain outcomes, as a slice or an `ndarray` array of numbers or booleans; or
/// for a randomised trial the triple of the outcome's direction, the outcomes and who was treated.
///
/// ```
/// use hte_core::Direction;
///
/// let (died, treated) = (ndarray::array![0., 1., 1., 1.], [true, true, false, false]);
/// let benefit = hte_metrics::average_benefit(&(Direction::Adverse, &died, &treated))?;
/// assert_eq!(benefit.value()?, 0.5);
/// # Ok::<(), hte_core::Error>(())
/// ```
pub trait Patients {
    /// The patients as a cohort.
    fn to_cohort(&self) -> Result<Cohort>;
}

impl Patients for Cohort {
    fn to_cohort(&self) -> Result<Cohort> {
        Ok(self.clone())
    }
}

impl<P: Patients + ?Sized> Patients for &P {
    fn to_cohort(&self) -> Result<Cohort> {
        (**self).to_cohort()
    }
}

impl<T: Copy + Into<f64>> Patients for [T] {
    fn to_cohort(&self) -> Result<Cohort> {
        Cohort::adverse(Frame::empty(self.len()), self.iter().map(|&y| y.into()))
    }
}

impl<T: Copy + Into<f64>, const N: usize> Patients for [T; N] {
    fn to_cohort(&self) -> Result<Cohort> {
        self.as_slice().to_cohort()
    }
}

impl<T: Copy + Into<f64>> Patients for Vec<T> {
    fn to_cohort(&self) -> Result<Cohort> {
        self.as_slice().to_cohort()
    }
}

impl<T: Copy + Into<f64>, S: Data<Elem = T>> Patients for ArrayBase<S, Ix1> {
    fn to_cohort(&self) -> Result<Cohort> {
        self.to_vec().to_cohort()
    }
}

impl<Y: Patients, T: Patients> Patients for (Direction, Y, T) {
    fn to_cohort(&self) -> Result<Cohort> {
        let (cohort, arms) = (self.1.to_cohort()?, self.2.to_cohort().ok());
        let arms = arms.filter(|arms| arms.outcome().binary);
        let arms = arms.ok_or_else(|| Error::Mismatch("each treatment must be 0 or 1".into()))?;
        let outcome = hte_core::Outcome { direction: self.0, ..cohort.outcome().clone() };
        let cohort = cohort.with_outcome(outcome, cohort.y().to_vec())?;
        cohort.randomised(arms.y().iter().map(|&arm| arm == 1.))
    }
}
