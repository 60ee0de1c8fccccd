//! Populations shaped like the data of five published studies.
//!
//! Sizes and marginal distributions follow the papers. The models of the outcome are invented.

use hte_core::Direction::{Adverse, Desirable};
use hte_core::Random;
use hte_solve::expit;
use serde::Serialize;

use super::generator::{chance, standard_normal};
use super::{Generator, Patient};

/// Name, mean and standard deviation.
const MEASUREMENTS: [(&str, f64, f64); 13] = [
    ("age", 66.6, 17.6),
    ("rr", 23.1, 6.5),
    ("dbp", 71.2, 13.2),
    ("sbp", 127.8, 21.5),
    ("temp", 38., 1.1),
    ("hr", 93.5, 20.4),
    ("spo2", 93.4, 5.3),
    ("creat", 106.1, 65.1),
    ("sodium", 135.4, 5.),
    ("urea", 8.6, 6.5),
    ("crp", 204.1, 133.),
    ("glucose", 7.7, 2.9),
    ("wbc", 13.8, 7.),
];
/// Name and share.
const HISTORY: [(&str, f64); 10] = [
    ("sex", 0.6),
    ("cancer", 0.06),
    ("liver", 0.02),
    ("chf", 0.17),
    ("renal", 0.24),
    ("diabetes", 0.18),
    ("copd", 0.16),
    ("cva", 0.04),
    ("ihd", 0.1),
    ("neuro", 0.02),
];

/// Six trials of corticosteroids in pneumonia, like those of Smit and colleagues: 1,869 patients,
/// 23 covariates and about 5% mortality, with C-reactive protein (`crp`) as the modifier.
/// Measurements are log-normal, and so positive, except that age is normal within 18 to 105, CRP
/// is normal with a floor of 5, and oxygen saturation lies from 50 to 100.
///
/// The log odds of `died` are −3.4 + the trial's level + 0.7 `age` + 0.4 `rr` + 0.4 `urea` +
/// `steroid` × (effect − modification × `crp`), with covariates in standard deviations.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct PneumoniaTrials {
    /// How much the log odds ratio falls per standard deviation of CRP: 0.6 by default.
    pub modification: f64,
    /// The log odds ratio of death at the mean CRP: −0.25 by default.
    pub effect: f64,
    /// The share of values missing at random: 0.05 by default. Unless it is 0, the first trial
    /// also lacks `spo2` and the fifth `sodium`.
    pub gaps: f64,
}

impl Default for PneumoniaTrials {
    fn default() -> Self {
        Self { modification: 0.6, effect: -0.25, gaps: 0.05 }
    }
}

impl PneumoniaTrials {
    /// The population with these settings.
    pub fn generator(self) -> Generator {
        let mut trials = Generator::new(1869).groups("trial", [46, 213, 304, 785, 120, 401]);
        trials = trials.hidden("illness", |_, rng| standard_normal(rng));
        for (name, mean, sd) in MEASUREMENTS {
            trials = trials.covariate(name, move |x, rng| {
                let z = around(x[0], 0.15_f64.sqrt(), rng);
                match name {
                    "age" => (mean + sd * z).clamp(18., 105.),
                    "crp" => (mean + sd * z).max(5.),
                    "spo2" => (100. - log_normal(100. - mean, sd, -z)).max(50.),
                    _ => log_normal(mean, sd, z),
                }
            });
        }
        trials = HISTORY.iter().fold(trials, |trials, &(name, share)| trials.binary(name, share));
        if self.gaps != 0. {
            trials = trials.gaps(self.gaps).absent("spo2", 0).absent("sodium", 4);
        }
        trials.group_effect("level", 0.3).treatment_name("steroid").risk(
            "died",
            Adverse,
            move |x, steroid| {
                let [age, rr, urea, crp] = [0, 1, 9, 10].map(|at| {
                    let (_, mean, sd) = MEASUREMENTS[at];
                    (x[at + 1] - mean) / sd
                });
                let effect = f64::from(steroid) * (self.effect - self.modification * crp);
                expit(-3.4 + x["level"] + 0.7 * age + 0.4 * rr + 0.4 * urea + effect)
            },
        )
    }
}

/// The log-normal number of this `mean` and `sd` that stands where the standard normal `z` does.
fn log_normal(mean: f64, sd: f64, z: f64) -> f64 {
    let variance = (sd / mean).powi(2).ln_1p();
    mean * (variance.sqrt() * z - variance / 2.).exp()
}

/// A standard normal number with this `correlation` to the standard normal `other`.
fn around(other: f64, correlation: f64, rng: &mut Random) -> f64 {
    correlation * other + (1. - correlation * correlation).sqrt() * standard_normal(rng)
}

/// One scenario of Groenwold and colleagues (2016): 1,000 patients with standard normal `x1` and
/// `x2`, of whom half are treated and 10% have the outcome `y`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct PrognosisScenario {
    /// The correlation of `x1` and `x2`.
    pub correlation: f64,
    /// The log odds ratios of the outcome per unit of `x1` and of `x2`.
    pub slopes: [f64; 2],
    /// The treatment's odds ratio.
    pub odds_ratio: f64,
    /// Whether the log odds of treatment are `x1` + `x2`. If not, treatment is randomised.
    pub confounded: bool,
}

impl PrognosisScenario {
    /// The paper's ten scenarios: five randomised, then the same five confounded.
    pub fn all() -> [Self; 10] {
        std::array::from_fn(|at| {
            let confounded = at >= 5;
            let first = Self { correlation: 0., slopes: [1., 1.], odds_ratio: 0.5, confounded };
            match at % 5 {
                0 => first,
                1 => Self { correlation: 0.3, ..first },
                2 => Self { slopes: [2., 1.], ..first },
                3 => Self { slopes: [1., 2.], ..first },
                _ => Self { odds_ratio: 0.9, ..first },
            }
        })
    }

    /// The population of this scenario.
    pub fn generator(self) -> Generator {
        let ([first, second], intercept) = (self.slopes, self.intercept());
        let effect = self.odds_ratio.ln();
        let population = Generator::new(1000)
            .normal("x1", 0., 1.)
            .covariate("x2", move |x, rng| around(x[0], self.correlation, rng))
            .risk("y", Adverse, move |x, treated| {
                expit(intercept + first * x[0] + second * x[1] + effect * f64::from(treated))
            });
        if self.confounded { population.observational(|x| expit(x[0] + x[1])) } else { population }
    }

    /// The intercept that gives 10% the outcome, by Newton's method on a trapezoid rule, which for
    /// smooth functions of normal variables is exact to many digits.
    fn intercept(self) -> f64 {
        let axis = || (-12..=12).map(|step| f64::from(step) / 2.);
        let mut nodes = vec![];
        for (x1, own) in axis().flat_map(|x1| axis().map(move |own| (x1, own))) {
            let x2 = self.correlation * x1 + (1. - self.correlation.powi(2)).sqrt() * own;
            let mass = (-(x1 * x1 + own * own) / 2.).exp() / (8. * std::f64::consts::PI);
            let treated = if self.confounded { expit(x1 + x2) } else { 0.5 };
            let untreated = self.slopes[0] * x1 + self.slopes[1] * x2;
            nodes.push((mass * (1. - treated), untreated));
            nodes.push((mass * treated, untreated + self.odds_ratio.ln()));
        }
        (0..12).fold(-2., |intercept, _| {
            let risks = nodes.iter().map(|(mass, eta)| (mass, expit(intercept + eta)));
            let (rate, slope) =
                risks.fold((0., 0.), |(r, s), (mass, p)| (r + mass * p, s + mass * p * (1. - p)));
            intercept - (rate - 0.1) / slope
        })
    }
}

impl Generator {
    /// An observational cohort like that of the uplift study of kidney injury after cystectomy:
    /// 1,482 patients, of whom about a fifth have `aki`. The `liberal` regime, more `fluid` and less
    /// `norepinephrine`, grew rare over the years, and helps those with poor kidney function most.
    ///
    /// The two doses are recorded: the treated are those with
    /// `norepinephrine` < −0.04 + 0.02 × `fluid`.
    pub fn cystectomy() -> Self {
        let line = |x: &Patient| -0.04 + 0.02 * (2. + x["spare fluid"]);
        Self::new(1482)
            .normal("age", 68., 10.)
            .binary("female", 0.32)
            .normal("bmi", 26., 4.5)
            .covariate("egfr", |x, rng| {
                (75. + 20. * around((68. - x["age"]) / 10., 0.4, rng)).max(8.)
            })
            .covariate("hypertension", |x, rng| chance(expit((x["age"] - 68.) / 15.), rng).into())
            .covariate("asa", |x, rng| {
                (2.5 + 0.6 * around((x["age"] - 68.) / 10., 0.3, rng)).round().clamp(1., 4.)
            })
            .covariate("year", |_, rng| {
                (2010. + 5. * standard_normal(rng)).round().clamp(2000., 2020.)
            })
            .hidden("spare fluid", |_, rng| (0.9 + 0.5 * standard_normal(rng)).exp())
            .treatment_name("liberal")
            .observational(|x| expit(-0.3 - 0.15 * (x["year"] - 2010.) - 0.4 * (x["asa"] - 2.5)))
            .recorded(
                "fluid",
                |x, liberal, _| {
                    if liberal { 2. + x["spare fluid"] } else { 0.7 * x["spare fluid"] }
                },
            )
            .recorded("norepinephrine", move |x, liberal, rng| {
                let share = expit(standard_normal(rng));
                if liberal { line(x) * share * share } else { line(x) * (0.7 + share) }
            })
            .risk("aki", Adverse, |x, liberal| {
                let impairment = (75. - x["egfr"]) / 20.;
                let frailty =
                    0.4 * x["hypertension"] + 0.3 * (x["asa"] - 2.5) + 0.06 * (x["bmi"] - 26.);
                let untreated = -1.2 + 0.4 * impairment + frailty + 0.04 * (x["year"] - 2010.)
                    - 0.4 * x["female"];
                expit(untreated - f64::from(liberal) * (0.6 + 0.6 * impairment))
            })
    }

    /// A cohort like that of the PRCTC study of corticosteroids in COVID-19: 666 patients of two
    /// hospitals, all treated, of whom about 40% show a `response`. Of ten laboratory values, `crp`
    /// and `lymphocyte_percent` predict it. Those likeliest to respond would do so untreated too:
    /// the benefit, which such a cohort cannot show, lies with high `crp`.
    pub fn steroid_response() -> Self {
        // Name, median, standard deviation of the logarithm, and correlation with inflammation.
        const TESTS: [(&str, f64, f64, f64); 10] = [
            ("crp", 40., 1.1, 0.8),
            ("lymphocyte_percent", 15., 0.55, -0.7),
            ("lymphocytes", 0.9, 0.5, -0.5),
            ("neutrophils", 4.5, 0.55, 0.5),
            ("leucocytes", 6., 0.4, 0.4),
            ("monocytes", 0.4, 0.45, 0.),
            ("platelets", 200., 0.4, -0.1),
            ("procalcitonin", 0.08, 1., 0.5),
            ("ferritin", 700., 0.8, 0.5),
            ("ldh", 320., 0.4, 0.6),
        ];
        let hospitals = Self::new(666).groups("hospital", [535, 131]);
        let mut cohort = hospitals.hidden("inflammation", |_, rng| standard_normal(rng));
        for (name, median, spread, correlation) in TESTS {
            cohort = cohort.covariate(name, move |x, rng| {
                median * (spread * around(x[0], correlation, rng)).exp()
            });
        }
        cohort.gaps(0.05).one_arm(true).risk("response", Desirable, |x, treated| {
            let [crp, lymphocytes] = [0, 1].map(|at| (x[at + 1] / TESTS[at].1).ln() / TESTS[at].2);
            expit(-0.9 - 1.3 * crp + 0.7 * lymphocytes + f64::from(treated) * (0.3 + 0.4 * crp))
        })
    }

    /// Eight diagnostic studies like those in the external validation of models for `pneumonia` in
    /// primary care: 5,308 patients, with a prevalence from 5 to 43% and some signs that a study did
    /// not record. Nobody is treated, so the benefit is 0 and the truth is each patient's risk.
    pub fn diagnostic_studies() -> Self {
        const LEVELS: [f64; 8] = [-3.5, -2.4, -2.1, -1.9, -2.2, -1.6, -1.1, -0.4];
        // Name, share and log odds ratio.
        const SIGNS: [(&str, f64, f64); 5] = [
            ("crackles", 0.12, 1.),
            ("diminished_breath", 0.14, 0.7),
            ("dyspnea", 0.55, 0.5),
            ("coryza", 0.65, -0.6),
            ("myalgia", 0.5, 0.),
        ];
        let studies = Self::new(5308).groups("study", [2820, 402, 243, 364, 598, 168, 440, 273]);
        let studies =
            SIGNS.iter().fold(studies, |studies, &(name, share, _)| studies.binary(name, share));
        studies
            .covariate("age", |_, rng| (49. + 18. * standard_normal(rng)).round().clamp(18., 95.))
            .normal("temp", 37., 0.7)
            .covariate("pulse", |x, rng| 80. + 13. * around((x["temp"] - 37.) / 0.7, 0.35, rng))
            .gaps(0.03)
            .absent("coryza", 3)
            .absent("diminished_breath", 5)
            .absent("myalgia", 2)
            .one_arm(false)
            .risk("pneumonia", Adverse, |x, _| {
                let signs: f64 = SIGNS.iter().enumerate().map(|(at, sign)| sign.2 * x[at]).sum();
                let vitals = 0.7 * (x["temp"] - 37.) + 0.02 * (x["pulse"] - 80.);
                expit(LEVELS[x.group()] + signs + vitals + 0.01 * (x["age"] - 49.))
            })
    }
}
