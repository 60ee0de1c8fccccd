//! Small operations on slices.

/// The position of the first value that `fails`. Usually none does, so they are counted first:
/// counting is vectorised, and searching is not.
pub fn first_failing(values: &[f64], fails: impl Fn(f64) -> bool) -> Option<usize> {
    let any = values.iter().filter(|&&value| fails(value)).count() > 0;
    any.then(|| values.iter().take_while(|&&value| !fails(value)).count())
}

/// The values at `rows`, in that order.
pub fn gather<T: Clone>(values: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| values[row].clone()).collect()
}
