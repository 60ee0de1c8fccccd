//! Patients in order of score, with tied scores as one block.

/// Rows in falling order of score.
#[derive(Debug, Clone, Default)]
pub(crate) struct Ranking {
    pub rows: Vec<u32>,
    /// Where in `rows` each block of tied scores ends.
    pub ends: Vec<u32>,
}

impl Ranking {
    /// Ranks finite `scores`: with `folds`, numbered from 0, by their percentile within their fold.
    pub(crate) fn new(scores: &[f64], folds: Option<&[usize]>) -> Self {
        Self::weighted(scores, folds, |_| 1.)
    }

    /// The same, where each row takes up its `weight` of the percentiles.
    pub(crate) fn weighted(
        scores: &[f64],
        folds: Option<&[usize]>,
        weight: impl Fn(usize) -> f64,
    ) -> Self {
        let Some(folds) = folds else { return Self::pooled(scores) };
        let total = |rows: &[u32]| rows.iter().map(|&row| weight(row as usize)).sum::<f64>();
        let mut percentiles = vec![0.; scores.len()];
        for fold in Self::of_each_fold(scores, folds) {
            let (size, mut below) = (total(&fold.rows), 0.);
            for block in fold.blocks().rev() {
                let own = total(block);
                let middle = (below + own / 2.) / size;
                block.iter().for_each(|&row| percentiles[row as usize] = middle);
                below += own;
            }
        }
        Self::pooled(&percentiles)
    }

    /// One ranking for the rows of each fold.
    pub(crate) fn of_each_fold(scores: &[f64], folds: &[usize]) -> Vec<Self> {
        let mut rankings = vec![Self::default(); folds.iter().max().map_or(0, |last| last + 1)];
        for row in falling(scores) {
            rankings[folds[row as usize]].rows.push(row);
        }
        rankings.into_iter().map(|fold| Self::of_sorted(fold.rows, scores)).collect()
    }

    fn pooled(scores: &[f64]) -> Self {
        Self::of_sorted(falling(scores), scores)
    }

    fn of_sorted(rows: Vec<u32>, scores: &[f64]) -> Self {
        let score = |at: usize| rows.get(at).map(|&row| scores[row as usize]);
        let ends = (1..=rows.len()).filter(|&end| score(end - 1) != score(end));
        Self { ends: ends.map(|end| end as u32).collect(), rows }
    }

    /// The places in `rows` of the block numbered `block`.
    #[inline(always)]
    pub(crate) fn span(&self, block: usize) -> std::ops::Range<usize> {
        let start = block.checked_sub(1).map_or(0, |before| self.ends[before]);
        start as usize..self.ends[block] as usize
    }

    /// The rows of each block, from the highest score down.
    pub(crate) fn blocks(&self) -> impl DoubleEndedIterator<Item = &[u32]> {
        (0..self.ends.len()).map(|block| &self.rows[self.span(block)])
    }

    /// Parts the rows that `keep` accepts at their quantiles into `count` groups, the lowest first.
    ///
    /// A score equal to a quantile is in the group below it, so ties can leave a group empty.
    pub(crate) fn groups(&self, count: usize, keep: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
        let kept = |rows: &'_ [u32]| rows.iter().filter(|&&row| keep(row as usize)).count();
        let (last, mut below) = (kept(&self.rows).max(2) - 1, 0_usize);
        let group = |block: &[u32]| {
            let group = (below * count).div_ceil(last).max(1) - 1;
            below += kept(block);
            group
        };
        self.parted(count, &keep, group)
    }

    /// The same groups, each with an equal share of the rows' `weight` rather than of the rows.
    pub(crate) fn weighted_groups(
        &self,
        count: usize,
        keep: impl Fn(usize) -> bool,
        weight: impl Fn(usize) -> f64,
    ) -> Vec<Vec<usize>> {
        let kept = |rows: &'_ [u32]| {
            rows.iter().map(|&row| row as usize).filter(|&row| keep(row)).map(&weight).sum::<f64>()
        };
        let (total, mut below) = (kept(&self.rows), 0.);
        let group = |block: &[u32]| {
            let group = ((below / total * count as f64) as usize).min(count - 1);
            below += kept(block);
            group
        };
        self.parted(count, &keep, group)
    }

    /// Asks for the `group` of each block, from the lowest score up.
    fn parted(
        &self,
        count: usize,
        keep: impl Fn(usize) -> bool,
        mut group: impl FnMut(&[u32]) -> usize,
    ) -> Vec<Vec<usize>> {
        let mut group_of = vec![0; self.rows.len()];
        for block in self.blocks().rev() {
            let group = group(block);
            block.iter().for_each(|&row| group_of[row as usize] = group);
        }
        let mut groups = vec![vec![]; count];
        (0..group_of.len())
            .filter(|&row| keep(row))
            .for_each(|row| groups[group_of[row]].push(row));
        groups
    }
}

/// The rows in falling order of score.
///
/// Plain integers sort twice as fast as pairs, so a row's number takes the place of its score's last
/// bits, and the few scores that differ only there are sorted again.
fn falling(scores: &[f64]) -> Vec<u32> {
    let key = |row: u64| {
        let bits = scores[row as usize].to_bits();
        if bits >> 63 == 1 { bits } else { !bits ^ (1 << 63) }
    };
    let row_bits = (scores.len() as u64).next_power_of_two() - 1;
    let mut packed: Vec<u64> =
        (0..scores.len() as u64).map(|row| key(row) & !row_bits | row).collect();
    packed.sort_unstable();
    for close in packed.chunk_by_mut(|a, b| a ^ b <= row_bits).filter(|close| close.len() > 1) {
        close.sort_unstable_by_key(|entry| key(entry & row_bits));
    }
    packed.iter().map(|entry| (entry & row_bits) as u32).collect()
}

/// Numbers the distinct `labels` from 0, in rising order.
pub(crate) fn renumbered(labels: &[usize]) -> Vec<usize> {
    let mut distinct = labels.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    labels.iter().map(|label| distinct.partition_point(|other| other < label)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbouring_numbers_are_told_apart_and_zeros_are_tied() {
        let scores = [1., -0., 1_f64.next_up(), -2., 0., (-2_f64).next_down(), 1_f64.next_down()];
        let ranking = Ranking::new(&scores, None);
        assert_eq!(ranking.rows, [2, 0, 6, 4, 1, 3, 5]);
        assert_eq!(ranking.ends, [1, 2, 3, 5, 6, 7]);
    }

    #[test]
    fn a_folds_level_does_not_count() {
        let ranking = Ranking::new(&[1., 2., 30., 20., 7., 7.], Some(&[0, 0, 1, 1, 2, 2]));
        assert_eq!(ranking.blocks().collect::<Vec<_>>(), [[1, 2], [4, 5], [0, 3]]);
    }

    #[test]
    fn groups_part_at_quantiles_and_keep_ties_whole() {
        let groups = |scores: &[f64], count| Ranking::new(scores, None).groups(count, |_| true);
        assert_eq!(groups(&[5., 4., 3., 2., 1.], 2), [vec![2, 3, 4], vec![0, 1]]);
        assert_eq!(groups(&[0., 0., 0., 0., 1.], 4), [vec![0, 1, 2, 3], vec![], vec![], vec![4]]);
    }
}
