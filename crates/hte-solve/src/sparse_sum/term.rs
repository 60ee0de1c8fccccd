//! The terms that a chain chooses among.

/// The most factors in a term, beside its arm.
pub(super) const MOST_FACTORS: usize = 3;

/// A function of one column. Its cut is a position in the column's list of cuts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Shape {
    Line,
    Square,
    /// From 0 to 2 around the cut, over one of four widths. The first is that of a step.
    Ramp {
        cut: u8,
        width: u8,
        rising: bool,
    },
    /// 0 on one side of the cut, and a line on the other.
    Hinge {
        cut: u8,
        rising: bool,
    },
}

/// A position among the columns that vary, with a shape.
pub(super) type Choice = (usize, Shape);

/// How a term depends on the arm.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Arm {
    Both,
    Treated,
    Control,
    /// Up in the treated, and down by as much in the controls.
    Contrast,
}

/// A product of functions of single columns. Without factors it is a constant.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Term {
    pub arm: Arm,
    /// In rising order.
    pub factors: Vec<Choice>,
}

impl Arm {
    pub(super) const ALL: [Self; 4] = [Self::Both, Self::Treated, Self::Control, Self::Contrast];

    /// What it multiplies a term by in the controls and in the treated.
    pub(super) fn values(self) -> [f64; 2] {
        match self {
            Self::Both => [1., 1.],
            Self::Treated => [0., 2.],
            Self::Control => [2., 0.],
            Self::Contrast => [-1., 1.],
        }
    }
}

impl Shape {
    /// The same cut, with its sides exchanged.
    pub(super) fn flipped(self) -> Option<Self> {
        match self {
            Self::Ramp { cut, width, rising } => Some(Self::Ramp { cut, width, rising: !rising }),
            Self::Hinge { cut, rising } => Some(Self::Hinge { cut, rising: !rising }),
            Self::Line | Self::Square => None,
        }
    }
}

impl Term {
    pub(super) fn new(arm: Arm, factors: impl IntoIterator<Item = Choice>) -> Self {
        let mut factors = Vec::from_iter(factors);
        factors.sort_unstable();
        Self { arm, factors }
    }

    /// With the factor at `place`, if any, taken out, and `choice`, if any, put in.
    pub(super) fn edited(&self, place: Option<usize>, choice: Option<Choice>) -> Self {
        let kept = self.factors.iter().enumerate().filter(|&(at, _)| Some(at) != place);
        Self::new(self.arm, kept.map(|(_, &factor)| factor).chain(choice))
    }
}
