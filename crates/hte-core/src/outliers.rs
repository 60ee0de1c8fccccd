//! Values that lie far outside the rest of their column.

/// An outlier lies further from the rest than this many times the range of the rest.
const JUMP: f64 = 3.;
/// At most one value in so many, at each end, can be an outlier.
const TAIL: usize = 20;
/// With fewer values, their range is too uncertain to tell.
const FEWEST_VALUES: usize = 10;

/// The least and the greatest of the ordinary `values`, if some others lie far outside them, as an
/// age of 600 or a code of 9999 does. Gaps are skipped.
///
/// Outliers are at most a twentieth of the values at each end, and are parted from the rest by an
/// empty stretch three times the range of the rest. A long but continuous tail has none.
///
/// ```
/// let mut ages: Vec<f64> = (40..90).map(f64::from).collect();
/// assert_eq!(hte_core::range_without_outliers(&ages), None);
/// ages.push(600.);
/// assert_eq!(hte_core::range_without_outliers(&ages), Some((40., 89.)));
/// ```
pub fn range_without_outliers(values: &[f64]) -> Option<(f64, f64)> {
    let mut values: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    if values.len() < FEWEST_VALUES {
        return None;
    }
    let tail = (values.len() / TAIL).max(1);
    let (lowest, &mut low, rest) = values.select_nth_unstable_by(tail, f64::total_cmp);
    let (_, &mut high, highest) =
        rest.select_nth_unstable_by(rest.len() - 1 - tail, f64::total_cmp);
    if low == high {
        return None;
    }

    lowest.sort_unstable_by(|a, b| b.total_cmp(a));
    highest.sort_unstable_by(f64::total_cmp);
    let (least, greatest) = (last_ordinary(high, low, lowest), last_ordinary(low, high, highest));
    (least > lowest[tail - 1] || greatest < highest[tail - 1]).then_some((least, greatest))
}

/// Walks outwards from `edge` through `tail`, and stops before the first jump that is far longer than
/// the distance back to the `opposite` edge.
fn last_ordinary(opposite: f64, mut edge: f64, tail: &[f64]) -> f64 {
    for &next in tail {
        if (next - edge).abs() > JUMP * (edge - opposite).abs() {
            break;
        }
        edge = next;
    }
    edge
}
