//! Finding the patients who have nobody like them in the other arm.

use hte_core::{Categorical, Cohort, Column, Context, Error, Result, list, significant};
use hte_metrics::{FEWEST_SHOWN, Spread, StandardisedDifference};
use hte_solve::{expit, is_continuous, logit};
use rayon::prelude::*;

use crate::balance::features;
use crate::weights::treated_share;

/// Odds of treatment this many times above or below the cohort's are extreme.
const EXTREME_ODDS: f64 = 100.;
/// The share of patients whose odds may be extreme.
const MOST_EXTREME: f64 = 0.1;
/// The share of patients from which a one-armed region stops a study. A smaller one is noted.
const LARGE_REGION: f64 = 0.05;
/// A region lacks an arm if it has under this part of its share of that arm.
const SCARCE: f64 = 0.02;
/// Where ten patients are expected, chance gives none once in 20,000 times.
const FEWEST_EXPECTED: f64 = 10.;

/// The propensities beyond which the odds are extreme. They follow the cohort's own odds, so that
/// a rare treatment is not taken for a lack of overlap.
pub(crate) struct Bounds {
    low: f64,
    high: f64,
}

impl Bounds {
    pub(crate) fn of(cohort: &Cohort) -> Result<Self> {
        Ok(Self::around(treated_share(cohort)?, EXTREME_ODDS))
    }

    fn around(share: f64, odds: f64) -> Self {
        Self { low: expit(logit(share) - odds.ln()), high: expit(logit(share) + odds.ln()) }
    }

    fn exclude(&self, e: f64) -> bool {
        e < self.low || e > self.high
    }

    pub(crate) fn apply(&self, e: Vec<f64>, cx: &Context) -> Vec<f64> {
        let (Self { low, high }, moved) = (self, e.iter().filter(|&&e| self.exclude(e)).count());
        if moved > 0 {
            cx.note(format!(
                "overlap is thin: {moved} of {} propensities lay outside {low:.4} to {high:.4}, \
                 and were moved to those bounds",
                e.len()
            ));
        }
        e.into_iter().map(|e| e.max(*low).min(*high)).collect()
    }
}

/// A violation of positivity: the rows without overlap, and who they are in words.
pub(crate) struct Violation {
    pub rows: Vec<bool>,
    pub who: String,
}

impl Violation {
    pub(crate) fn error(&self, cohort: &Cohort, can_restrict: bool) -> Error {
        let rows =
            (0..cohort.len()).filter(|&row| self.rows[row]).map(|row| cohort.rows()[row] + 1);
        let advice = match can_restrict {
            true => "Restrict the study to the patients with overlap",
            false => "Find patients who could have had either treatment",
        };
        Error::NoOverlap(format!(
            "{} (rows {}). The other arm has nobody like them, so no adjustment can \
             tell their benefit. {advice}; or, if a covariate is a result of the treatment or has \
             no bearing on the outcome, do not adjust for it",
            self.who,
            list(rows)
        ))
    }
}

/// Looks among the covariates of `cohort` first, since a smooth model can miss a sharp rule such as
/// "nobody over 80 is treated", and then among the propensities `e`.
pub(crate) fn find(cohort: &Cohort, e: &[f64], cx: &Context) -> Result<Option<Violation>> {
    let (treated, covariates) = (cohort.treated()?, cohort.covariates());
    let share = treated.iter().filter(|&&arm| arm).count() as f64 / cohort.len() as f64;
    let (units, _) = if assigned_by_cluster(cohort)? { cohort.units() } else { cohort.patients() };
    let search = Search { treated, e, share, units: &units };
    let largest = |name: &String| Ok(search.largest(name, &covariates.column(name)?));
    let regions: Vec<_> = covariates.names().par_iter().map(largest).collect::<Result<_>>()?;
    if let Some(region) = regions.into_iter().flatten().max_by_key(|region| region.rows.len()) {
        let (size, all) = (patients(cohort, region.rows.iter().copied()), cohort.patients().1);
        let count = patients(cohort, region.rows.iter().copied().filter(|&row| treated[row]));
        let who =
            format!("of the {size} patients (among {all}) {}, {count} were treated", region.label);
        if size as f64 >= LARGE_REGION * all as f64 {
            let mut rows = vec![false; cohort.len()];
            region.rows.iter().for_each(|&row| rows[row] = true);
            return Ok(Some(Violation { rows, who }));
        }
        cx.note(format!("overlap is thin: {who}, so their benefit is extrapolated"));
    }
    let bounds = Bounds::of(cohort)?;
    let extreme = patients(cohort, (0..e.len()).filter(|&row| bounds.exclude(e[row])));
    if extreme as f64 <= MOST_EXTREME * cohort.patients().1 as f64 {
        return Ok(None);
    }
    // The bounds are narrowed, or the patients who remain would only just pass the rule after a refit.
    let bounds = Bounds::around(treated_share(cohort)?, EXTREME_ODDS / 5.);
    let sides = [
        describe(cohort, e.iter().map(|&e| e > bounds.high).collect(), "treated")?,
        describe(cohort, e.iter().map(|&e| e < bounds.low).collect(), "controls")?,
    ];
    let who = sides.into_iter().flatten().collect::<Vec<_>>().join(", and ");
    Ok(Some(Violation { rows: e.iter().map(|&e| bounds.exclude(e)).collect(), who }))
}

/// The number of patients that `rows` are of.
fn patients(cohort: &Cohort, rows: impl Iterator<Item = usize>) -> usize {
    cohort.subset(&rows.collect::<Vec<_>>()).patients().1
}

/// Whether most clusters received one treatment as a whole. If they mix the arms, it was chosen
/// patient by patient.
pub(crate) fn assigned_by_cluster(cohort: &Cohort) -> Result<bool> {
    let arms = cohort.unit_arms()?;
    Ok(cohort.clusters().is_some() && 5 * arms.iter().flatten().count() >= 4 * arms.len())
}

/// Says how the patients `picked` differ most from the rest.
fn describe(cohort: &Cohort, picked: Vec<bool>, arm: &str) -> Result<Option<String>> {
    let count = patients(cohort, (0..picked.len()).filter(|&row| picked[row]));
    let who =
        format!("{count} of {} patients were all but certain to be {arm}", cohort.patients().1);
    let Some(contrast) = cohort.observational(picked).ok().filter(|_| count >= FEWEST_SHOWN) else {
        return Ok((count > 0).then_some(who));
    };
    let mut marks = vec![];
    for (name, column) in cohort.covariates().columns() {
        for (label, values) in features(cohort, name, &column) {
            let difference = StandardisedDifference::new(&contrast, &values, Spread::Pooled)?;
            marks.extend(difference.before().value().map(|difference| (difference, label)));
        }
    }
    marks.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
    let strongest = marks.first().map_or(0., |mark| mark.0.abs());
    let marks = marks.iter().take(3).filter(|mark| mark.0.abs() >= strongest / 3.);
    let side = |difference: f64| if difference > 0. { "high" } else { "low" };
    let marks = list(marks.map(|(difference, label)| format!("{} {label:?}", side(*difference))));
    Ok(Some(if marks.is_empty() { who } else { format!("{who}, marked by {marks}") }))
}

/// Rows that one covariate picks out.
struct Region {
    label: String,
    rows: Vec<usize>,
}

struct Search<'a> {
    treated: &'a [bool],
    e: &'a [f64],
    share: f64,
    /// Each row's patient or cluster. Its further rows are no further evidence.
    units: &'a [usize],
}

impl Search<'_> {
    /// The largest region of one covariate that lacks an arm.
    fn largest(&self, name: &str, column: &Column) -> Option<Region> {
        let mut regions = match column {
            Column::Numeric(values) if is_continuous(values) => self.ends(name, values),
            _ => self.levels(name, &column.to_categorical()),
        };
        let rows: Vec<usize> = (0..column.len()).filter(|&row| column.is_gap(row)).collect();
        if self.lacks_an_arm(&rows) {
            regions.push(Region { label: format!("with no value of {name:?}"), rows });
        }
        regions.into_iter().max_by_key(|region| region.rows.len())
    }

    /// All levels that lack an arm, as one region.
    fn levels(&self, name: &str, labels: &Categorical) -> Vec<Region> {
        let lacking = labels.partition().into_iter().filter(|(_, rows)| self.lacks_an_arm(rows));
        let (treated, controls): (Vec<_>, Vec<_>) = lacking.partition(|(_, rows)| {
            let count = rows.iter().filter(|&&row| self.treated[row]).count();
            count as f64 > self.share * rows.len() as f64
        });
        let join = |levels: Vec<(&str, Vec<usize>)>| Region {
            label: format!("whose {name:?} is {}", list(levels.iter().map(|level| level.0))),
            rows: levels.into_iter().flat_map(|level| level.1).collect(),
        };
        [treated, controls].into_iter().filter(|levels| !levels.is_empty()).map(join).collect()
    }

    fn lacks_an_arm(&self, rows: &[usize]) -> bool {
        let mut rows = rows.to_vec();
        rows.sort_by_key(|&row| (self.units[row], self.treated[row]));
        rows.dedup_by_key(|row| (self.units[*row], self.treated[*row]));
        [false, true].into_iter().any(|arm| {
            let found = rows.iter().filter(|&&row| self.treated[row] == arm).count();
            let due = chance(arm, self.share) * rows.len() as f64;
            is_scarce(found, due, due)
        })
    }

    /// The longest run from each end of `values` that lacks an arm.
    fn ends(&self, name: &str, values: &[f64]) -> Vec<Region> {
        let mut order: Vec<usize> = (0..values.len()).filter(|&r| !values[r].is_nan()).collect();
        order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
        let mut regions = vec![];
        for side in ["at most", "at least"] {
            for length in [false, true].map(|arm| self.run(&order, values, arm)) {
                if length > 0 {
                    let label = format!(
                        "whose {name:?} is {side} {}",
                        significant(values[order[length - 1]], 4)
                    );
                    regions.push(Region { label, rows: order[..length].to_vec() });
                }
            }
            order.reverse();
        }
        regions
    }

    /// The length of the longest start of `order` that lacks `arm`, and ends on the other arm.
    fn run(&self, order: &[usize], values: &[f64], arm: bool) -> usize {
        let (mut size, mut found, mut modelled) = (0, 0, 0.);
        let (mut longest, mut clearest) = (0, 0.);
        let (mut length, mut seen) = (0, vec![[false; 2]; self.units.len()]);
        for tied in order.chunk_by(|&a, &b| values[a] == values[b]) {
            length += tied.len();
            for &row in tied {
                let treated = self.treated[row];
                if !std::mem::replace(&mut seen[self.units[row]][usize::from(treated)], true) {
                    size += 1;
                    found += usize::from(treated == arm);
                    modelled += chance(arm, self.e[row]);
                }
            }
            let due = chance(arm, self.share) * size as f64;
            // Any confounder has few of one arm at its ends, so a short run counts only if the
            // propensity model expects more there.
            let scarce = is_scarce(found, due, modelled.max(due / 10.));
            // This peaks where the arm stops being scarce, which is the cut-off to report.
            let clarity = due - 10. * found as f64;
            if scarce && clarity > clearest {
                (longest, clearest) = (length, clarity);
            }
        }
        longest
    }
}

fn chance(arm: bool, e: f64) -> f64 {
    if arm { e } else { 1. - e }
}

/// Whether `found` patients are far fewer than `due` by the cohort's share, and than `expected`.
fn is_scarce(found: usize, due: f64, expected: f64) -> bool {
    found as f64 <= SCARCE * due && expected >= FEWEST_EXPECTED + 3. * found as f64
}
