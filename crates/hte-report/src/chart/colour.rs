//! Colours that readers with any common colour blindness can tell apart.

pub(super) const BLACK: &str = "#1c1c1c";
pub(super) const GREY: &str = "#6b6b6b";
pub(super) const PALE: &str = "#c4c4c4";
pub(super) const GRID: &str = "#ececec";
pub(super) const WHITE: &str = "#fff";

/// Okabe and Ito's palette, without its yellow, which is too faint on white.
pub(super) const PALETTE: [&str; 7] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", BLACK];

/// How a line or symbol looks.
#[derive(Debug, Clone, Copy)]
pub(super) struct Ink {
    pub colour: &'static str,
    pub width: f64,
    pub dash: &'static str,
    pub symbol: usize,
}

impl Ink {
    pub(super) fn new(colour: &'static str, width: f64) -> Self {
        Self { colour, width, dash: "", symbol: 0 }
    }

    pub(super) fn dashed(self) -> Self {
        Self { dash: "5 4", ..self }
    }
}

/// The look of the series numbered `index`. Dashes and symbols differ too, for print in grey.
pub(super) fn series(index: usize) -> Ink {
    let dash = ["", "7 3", "2 2.5", "8 3 2 3"][index / PALETTE.len() % 4];
    Ink { dash, symbol: index % 4, ..Ink::new(PALETTE[index % PALETTE.len()], 1.8) }
}

/// From near white at 0 to blue at 1, and to vermilion at −1.
pub(super) fn shade(strength: f64) -> String {
    let full = if strength < 0. { [178., 70., 0.] } else { [0., 84., 140.] };
    let [r, g, b] = full.map(|end: f64| (247. + (end - 247.) * strength.abs().min(1.)) as u8);
    format!("#{r:02x}{g:02x}{b:02x}")
}
