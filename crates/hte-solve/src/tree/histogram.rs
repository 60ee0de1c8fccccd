//! The sums of a node's rows by code, and the best threshold that they allow.

use std::hint::select_unpredictable;

use super::bins::{Feature, GAP};
use super::criterion::{Criterion, Sums};
use super::node::Rule;

/// Columns that share a pass over the rows, so that additions to one bin need not wait in line.
pub(super) const BATCH: usize = 4;

/// Sums by code. Any byte is a valid index, so no access needs a check.
#[derive(Clone)]
pub(super) struct Histogram {
    pub sums: [Sums; 256],
    /// One bit for each code that has a row. Small nodes visit only those.
    occupied: [u64; 4],
}

/// A split and what it achieves.
#[derive(Clone, Copy, Default)]
pub(super) struct Split {
    pub rule: Rule,
    /// The total score of the two sides.
    pub score: f64,
    pub left: Sums,
}

impl Histogram {
    pub(super) fn new() -> Self {
        Self { sums: [Sums::default(); 256], occupied: [0; 4] }
    }

    /// Adds `rows` to up to [`BATCH`] histograms, marking the occupied codes if `MARK`.
    #[inline(always)]
    pub(super) fn add<const MARK: bool>(
        batch: &mut [Self],
        codes: [&[u8]; BATCH],
        sums: &[Sums],
        rows: &[u32],
    ) {
        let [a, b, c, d] = codes;
        match batch {
            [p] => add_rows::<1, MARK>([p], [a], sums, rows),
            [p, q] => add_rows::<2, MARK>([p, q], [a, b], sums, rows),
            [p, q, r] => add_rows::<3, MARK>([p, q, r], [a, b, c], sums, rows),
            [p, q, r, s, ..] => add_rows::<4, MARK>([p, q, r, s], [a, b, c, d], sums, rows),
            [] => {}
        }
    }

    /// The total of the codes below `size`.
    pub(super) fn total(&self, size: usize) -> Sums {
        self.sums[..size].iter().fold(Sums::default(), |total, &sums| total + sums)
    }

    /// Marks the codes of `feature` that have a row.
    #[inline(always)]
    pub(super) fn mark(&mut self, feature: &Feature) {
        let (lowest, highest) = (usize::from(feature.codes.0), usize::from(feature.codes.1));
        for (word, marks) in self.occupied.iter_mut().enumerate() {
            *marks = (lowest.max(word * 64)..(highest + 1).min(word * 64 + 64))
                .fold(0, |marks, code| {
                    marks | u64::from(self.sums[code].patients > 0.) << (code % 64)
                });
        }
    }

    /// Replaces `best` if a split of `column` beats it. With `CLEAR`, leaves the histogram empty.
    ///
    /// Gaps are tried on both sides. If the node has none, they will follow the larger side.
    #[inline(always)]
    pub(super) fn improve<const CLEAR: bool>(
        &mut self,
        best: &mut Split,
        column: usize,
        (criterion, node): (impl Criterion, Sums),
        lefts: &mut [Sums; 256],
    ) {
        let has_gaps = self.occupied[0] & 1 == 1;
        self.occupied[0] &= !1;
        let mut gaps = Sums::default();
        if has_gaps {
            gaps = self.sums[usize::from(GAP)];
            let found = self.scan::<false>(Sums::default(), criterion, node, lefts);
            found.improve(best, column, lefts, |_| false);
        }
        let found = self.scan::<CLEAR>(gaps, criterion, node, lefts);
        found.improve(best, column, lefts, |left| has_gaps || 2. * left.patients > node.patients);
        if CLEAR {
            self.sums[usize::from(GAP)] = Sums::default();
            self.occupied = [0; 4];
        }
    }

    /// Tries a threshold below each occupied code, noting in `lefts` what lies to its left.
    #[inline(always)]
    fn scan<const CLEAR: bool>(
        &mut self,
        mut left: Sums,
        criterion: impl Criterion,
        node: Sums,
        lefts: &mut [Sums; 256],
    ) -> Threshold {
        let (mut best, mut below) = (0, GAP);
        for word in 0..4 {
            let mut marks = self.occupied[word];
            while marks != 0 {
                let above = (word as u32 * 64 + marks.trailing_zeros()) as u8;
                marks &= marks - 1;
                let right = node - left;
                let ((a, b), (c, d)) = (criterion.score(left), criterion.score(right));
                let threshold = Threshold::new((a * d + c * b) / (b * d), below, above);
                let admitted = criterion.admits(left, node) & criterion.admits(right, node);
                best = best.max(select_unpredictable(admitted, threshold.0, 0));
                lefts[usize::from(above)] = left;
                left = left + self.sums[usize::from(above)];
                if CLEAR {
                    self.sums[usize::from(above)] = Sums::default();
                }
                below = above;
            }
        }
        Threshold(best)
    }
}

#[inline(always)]
fn add_rows<const N: usize, const MARK: bool>(
    histograms: [&mut Histogram; N],
    mut codes: [&[u8]; N],
    sums: &[Sums],
    rows: &[u32],
) {
    // Equal lengths let one bounds check serve a whole row.
    for codes in &mut codes {
        *codes = &codes[..sums.len()];
    }
    for &row in rows {
        let row = row as usize;
        let sums = sums[row];
        for k in 0..N {
            let code = usize::from(codes[k][row]);
            histograms[k].sums[code] = histograms[k].sums[code] + sums;
            if MARK {
                histograms[k].occupied[code / 64] |= 1 << (code % 64);
            }
        }
    }
}

/// A score whose last two bytes hold the occupied codes on either side of its threshold.
///
/// Positive floats sort as their bits do, so an integer maximum picks the best without a branch.
#[derive(Clone, Copy)]
struct Threshold(u64);

impl Threshold {
    const CODES: u64 = 0xffff;

    #[inline(always)]
    fn new(score: f64, below: u8, above: u8) -> Self {
        Self(score.to_bits() & !Self::CODES | u64::from(below) << 8 | u64::from(above))
    }

    #[inline(always)]
    fn improve(
        self,
        best: &mut Split,
        column: usize,
        lefts: &[Sums; 256],
        gaps_left: impl Fn(Sums) -> bool,
    ) {
        let score = f64::from_bits(self.0 & !Self::CODES);
        if score > best.score {
            let (below, above) = ((self.0 >> 8) as u8, self.0 as u8);
            let left = lefts[usize::from(above)];
            let last_left = if below == GAP { GAP } else { below.midpoint(above) };
            *best = Split { rule: Rule::new(column, last_left, gaps_left(left)), score, left };
        }
    }
}
