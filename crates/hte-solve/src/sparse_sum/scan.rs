//! One pass over the columns, for the factors that would best extend a term.
//!
//! It rates every shape from sums over runs of a column's sorted rows, and allows for no other term
//! than the one that is extended. So its ratings only choose what is then scored exactly.

use super::design::Design;
use super::prior::has_shapes;
use super::profile::{Profile, WIDTHS};
use super::term::{Arm, Shape};

/// A column is rated at about so many of its cuts.
const RUNS: usize = 20;
/// A shape with a cut must explain this much more than a line, in units of the noise's variance.
const PRICE_OF_CUT: f64 = 5.;

/// A column's rows, in order of the interval between cuts that they lie in.
pub(super) struct Sorted {
    order: Vec<u32>,
    /// Where each interval starts in `order`, and where the last ends.
    starts: Vec<usize>,
    /// The sum of the values before each of those places.
    sums: Vec<f64>,
}

/// The best use of one column.
#[derive(Clone, Copy)]
pub(super) struct Rated {
    pub column: usize,
    pub shape: Shape,
    pub arm: Arm,
    /// About the squared z-statistic, less the price of a cut.
    pub rating: f64,
}

/// For one row or a run of them: parent × residual in each arm, then parent² in each arm.
type Sums = [f32; 4];

/// Neighbouring intervals of a column.
struct Run {
    /// The cut at its upper end.
    cut: usize,
    mean: f64,
    sums: Sums,
}

impl Sorted {
    pub(super) fn new(profile: &Profile, values: &[f32]) -> Self {
        let interval = |&value: &f32| profile.cuts.partition_point(|cut| cut.at < value) as u8;
        let intervals: Vec<u8> = values.iter().map(interval).collect();
        let (mut starts, mut sums) =
            (vec![0; profile.cuts.len() + 2], vec![0.; profile.cuts.len() + 2]);
        for (&interval, &value) in intervals.iter().zip(values) {
            starts[usize::from(interval) + 1] += 1;
            sums[usize::from(interval) + 1] +=
                f64::from(value).clamp(profile.bounds[0], profile.bounds[1]);
        }
        for at in 1..starts.len() {
            starts[at] += starts[at - 1];
            sums[at] += sums[at - 1];
        }

        let (mut order, mut next) = (vec![0; values.len()], starts.clone());
        for (row, &interval) in intervals.iter().enumerate() {
            order[next[usize::from(interval)]] = row as u32;
            next[usize::from(interval)] += 1;
        }
        Self { order, starts, sums }
    }

    /// The column in runs, whose ends move with `phase` so that every cut has its turn.
    fn runs(&self, rows: &[Sums], total: Sums, phase: usize, runs: &mut Vec<Run>) {
        let intervals = self.starts.len() - 1;
        let stride = intervals.div_ceil(RUNS);
        // The outermost intervals stand alone, since a long tail can hold much of a term.
        let ends =
            |end: &usize| end % stride == phase % stride || *end <= 1 || end + 2 >= intervals;
        let (mut from, mut left, mut largest) = (0, total, None);
        runs.clear();
        for end in (1..=intervals).filter(ends) {
            let members = &self.order[self.starts[from]..self.starts[end]];
            let mean = (self.sums[end] - self.sums[from]) / members.len().max(1) as f64;
            let mut sums = [0.; 4];
            if 2 * members.len() > rows.len() {
                largest = Some(runs.len());
            } else {
                sums = gather(rows, members);
                left = std::array::from_fn(|lane| left[lane] - sums[lane]);
            }
            runs.push(Run { cut: end - 1, mean, sums });
            from = end;
        }
        if let Some(at) = largest {
            runs[at].sums = left;
        }
    }
}

fn gather(rows: &[Sums], members: &[u32]) -> Sums {
    let (fours, rest) = members.as_chunks::<4>();
    let mut sums = [[0.; 4]; 4];
    for four in fours {
        for at in 0..4 {
            sums[at] = add(sums[at], rows[four[at] as usize]);
        }
    }
    rest.iter().map(|&row| rows[row as usize]).chain(sums).fold([0.; 4], add)
}

#[inline(always)]
fn add(a: Sums, b: Sums) -> Sums {
    std::array::from_fn(|lane| a[lane] + b[lane])
}

pub(super) struct Scan<'a> {
    pub design: &'a Design<'a>,
    /// The values of the term to extend.
    pub parent: &'a [f32],
    pub residual: &'a [f32],
    /// Of the noise.
    pub variance: f64,
    pub shapes: bool,
    pub phase: usize,
}

impl Scan<'_> {
    /// The best shape and arm for each of `columns`.
    pub(super) fn rate(&self, columns: impl Iterator<Item = usize>) -> Vec<Rated> {
        let arms = self.design.arms();
        let row = |row: usize| {
            let (parent, treated) = (self.parent[row], arms.map_or(0., |arms| arms[row]));
            let (pull, size) = (parent * self.residual[row], parent * parent);
            [pull * (1. - treated), pull * treated, size * (1. - treated), size * treated]
        };
        let rows: Vec<Sums> = (0..self.parent.len()).map(row).collect();
        let total =
            rows.chunks(256).map(|part| part.iter().copied().fold([0.; 4], add)).fold([0.; 4], add);

        let (sorted, mut runs) = (self.design.sorted(), vec![]);
        let offered = if arms.is_some() { &Arm::ALL[..] } else { &[Arm::Both] };
        let best = |column: usize| {
            sorted[column].runs(&rows, total, self.phase, &mut runs);
            let rated = offered.iter().map(|&arm| self.best_shape(column, arm, &runs));
            rated.max_by(|a, b| a.rating.total_cmp(&b.rating))
        };
        columns.filter_map(best).collect()
    }

    fn best_shape(&self, column: usize, arm: Arm, runs: &[Run]) -> Rated {
        let (profile, [control, treated]) = (&self.design.profiles[column], arm.values());
        let moments = |run: &Run| {
            let [pull_0, pull_1, size_0, size_1] = run.sums.map(f64::from);
            let size = control * control * size_0 + treated * treated * size_1;
            Moments::at(run.mean, control * pull_0 + treated * pull_1, size)
        };
        let all = runs.iter().map(moments).fold(Moments::default(), |sum, run| sum.plus(&run, 1.));
        let line = all.centred(all.hinge(0.));
        let mut best =
            Rated { column, shape: Shape::Line, arm, rating: line.explained() / self.variance };
        if !self.shapes || !has_shapes(profile) {
            return best;
        }

        let mut consider = |shape, explained: f64| {
            let rating = explained / self.variance - PRICE_OF_CUT;
            if rating > best.rating {
                (best.shape, best.rating) = (shape, rating);
            }
        };
        // The sums up to the end of each run.
        let (mut below, last) = ([Moments::default(); RUNS + 4], runs.len() - 1);
        let at = |run: usize| f64::from(profile.cuts[runs[run].cut].at);
        let (mut step, mut clearest) = (0, 0.);
        for (index, run) in runs[..last].iter().enumerate() {
            below[index] = below[index.saturating_sub(1)].plus(&moments(run), 1.);
            let (above, cut) = (all.plus(&below[index], -1.), run.cut as u8);
            let explained = all.centred(above.step()).explained();
            if explained > clearest {
                (step, clearest) = (index, explained);
            }
            let [falling, rising] =
                [below[index], above].map(|side| all.centred(side.hinge(at(index))));
            consider(Shape::Hinge { cut, rising: false }, falling.explained());
            // A hinge may add little to a constant, yet much to a line that is there already.
            let bend = rising.beside(&line).explained();
            consider(Shape::Hinge { cut, rising: true }, rising.explained().max(0.7 * bend));
        }

        let cut = runs[step].cut as u8;
        consider(Shape::Ramp { cut, width: 0, rising: true }, clearest);
        for (width, share) in WIDTHS.into_iter().enumerate().skip(1) {
            let reach = (share * last as f64).ceil() as usize;
            let (low, high) = (step.saturating_sub(reach), (step + reach).min(last - 1));
            let rise = below[high].plus(&below[low], -1.).hinge(at(low));
            let ramp = rise.then(all.plus(&below[high], -1.).step(), at(high) - at(low));
            consider(
                Shape::Ramp { cut, width: width as u8, rising: true },
                all.centred(ramp).explained(),
            );
        }
        best
    }
}

/// Sums over rows of parent × residual times 1 and x, and of parent² times 1, x and x².
#[derive(Clone, Copy, Default)]
struct Moments {
    pull: [f64; 2],
    size: [f64; 3],
}

/// The inner products of parent × f(x).
#[derive(Clone, Copy)]
struct Feature {
    residual: f64,
    itself: f64,
    parent: f64,
    /// With parent × x.
    line: f64,
}

impl Moments {
    fn at(x: f64, pull: f64, size: f64) -> Self {
        Self { pull: [pull, pull * x], size: [size, size * x, size * x * x] }
    }

    fn plus(&self, other: &Self, sign: f64) -> Self {
        Self {
            pull: std::array::from_fn(|at| self.pull[at] + sign * other.pull[at]),
            size: std::array::from_fn(|at| self.size[at] + sign * other.size[at]),
        }
    }

    /// f is 1 in these rows.
    fn step(&self) -> Feature {
        let [size, line, _] = self.size;
        Feature { residual: self.pull[0], itself: size, parent: size, line }
    }

    /// f is x − `at` in these rows.
    fn hinge(&self, at: f64) -> Feature {
        let (parent, line) = (self.size[1] - at * self.size[0], self.size[2] - at * self.size[1]);
        Feature {
            residual: self.pull[1] - at * self.pull[0],
            itself: line - at * parent,
            parent,
            line,
        }
    }

    /// What the parent leaves of `feature`, where these are the sums over all rows.
    fn centred(&self, feature: Feature) -> Feature {
        let mean = feature.parent / self.size[0].max(f64::MIN_POSITIVE);
        Feature {
            residual: feature.residual - mean * self.pull[0],
            // The last part stands for the prior, and hides rounding where next to nothing is left.
            itself: feature.itself - mean * feature.parent + 1e-4 * self.size[0],
            parent: 0.,
            line: feature.line - mean * self.size[1],
        }
    }
}

impl Feature {
    /// With a `step` of this `height` in other rows.
    fn then(self, step: Self, height: f64) -> Self {
        Self {
            residual: self.residual + height * step.residual,
            itself: self.itself + height * height * step.itself,
            parent: self.parent + height * step.parent,
            line: self.line + height * step.line,
        }
    }

    fn beside(&self, line: &Self) -> Self {
        let slope = self.line / line.itself;
        let (residual, itself) =
            (self.residual - slope * line.residual, self.itself - slope * self.line);
        Self { residual, itself, ..*self }
    }

    fn explained(&self) -> f64 {
        if self.itself > 0. { self.residual * self.residual / self.itself } else { 0. }
    }
}
