//! Columns with few codes, joined into one byte so that one addition serves them all.
//!
//! Clinical tables are mostly indicators, and six of those fit in a bundle.

use super::bins::{Codes, Feature};
use super::criterion::Sums;
use super::histogram::Histogram;

/// The most joint codes of a bundle. More would cost more to take apart than they save.
const JOINT_CODES: usize = 64;

/// One feature or several, as one column of codes.
pub(super) struct Bundle {
    /// Every code is below this.
    pub size: usize,
    source: Source,
}

enum Source {
    Column(usize),
    Joint(Vec<u8>),
}

impl Feature {
    fn radix(&self) -> usize {
        usize::from(self.codes.1 - self.codes.0) + 1
    }
}

impl Bundle {
    /// The bundles, and each feature's bundle and stride.
    pub(super) fn pack(
        features: &[Feature],
        codes: &Codes,
        rows: usize,
    ) -> (Vec<Self>, Vec<(usize, usize)>) {
        let mut order: Vec<usize> = (0..features.len()).collect();
        order.sort_by_key(|&feature| features[feature].radix());
        let (mut bundles, mut places) = (Vec::<Self>::new(), vec![(0, 1); features.len()]);
        for index in order {
            let feature = &features[index];
            let mut stride = 1;
            match bundles.last_mut() {
                Some(Self { size, source: Source::Joint(joint) })
                    if *size * feature.radix() <= JOINT_CODES =>
                {
                    stride = *size;
                    *size *= feature.radix();
                    add_digit(joint, feature, codes, stride);
                }
                _ if feature.radix() * feature.radix() <= JOINT_CODES => {
                    let mut joint = vec![0; rows];
                    add_digit(&mut joint, feature, codes, stride);
                    bundles.push(Self { size: feature.radix(), source: Source::Joint(joint) });
                }
                _ => {
                    let size = usize::from(feature.codes.1) + 1;
                    bundles.push(Self { size, source: Source::Column(feature.column) });
                }
            }
            places[index] = (bundles.len() - 1, stride);
        }
        (bundles, places)
    }

    #[inline]
    pub(super) fn codes<'a>(&'a self, codes: &'a Codes) -> &'a [u8] {
        match &self.source {
            Source::Column(column) => codes.column(*column),
            Source::Joint(joint) => joint,
        }
    }

    /// The sums by the codes of one member, from the bundle's own. `spare` may come to hold them.
    #[inline(always)]
    pub(super) fn margin<'a>(
        &self,
        joint: &'a mut Histogram,
        (feature, stride): (&Feature, usize),
        spare: &'a mut Histogram,
    ) -> &'a mut Histogram {
        if let Source::Column(_) = self.source {
            return joint;
        }
        for digit in 0..feature.radix() {
            let mut total = Sums::default();
            let mut start = digit * stride;
            while start < self.size {
                total = joint.sums[start..start + stride].iter().fold(total, |a, &b| a + b);
                start += stride * feature.radix();
            }
            spare.sums[usize::from(feature.codes.0) + digit] = total;
        }
        spare
    }
}

fn add_digit(joint: &mut [u8], feature: &Feature, codes: &Codes, stride: usize) {
    for (joint, code) in joint.iter_mut().zip(codes.column(feature.column)) {
        *joint += (code - feature.codes.0) * stride as u8;
    }
}
