//! What the builder refuses, and how seldom it refuses an honest trial.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::*;
use crate::{Random, Seed};

pub(super) fn normal(rng: &mut Random) -> f64 {
    (-2. * (1. - rng.random::<f64>()).ln()).sqrt()
        * (std::f64::consts::TAU * rng.random::<f64>()).cos()
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Plan {
    /// Coin flips at five sites. They are declared if their allocations differ.
    Patients {
        rows: usize,
        share: f64,
        by_site: bool,
    },
    /// Coin flips at centres of very uneven size, many of which get one arm only.
    Centres {
        rows: usize,
        count: usize,
        share: f64,
    },
    Blocks {
        count: usize,
        size: usize,
    },
    Clusters {
        count: usize,
    },
    Visits {
        patients: usize,
    },
}

/// An honest trial with skewed, rare, incomplete and site-level covariates, and no effect.
struct Trial {
    table: Frame,
    treated: Vec<bool>,
    plan: Plan,
    rng: Random,
}

impl Trial {
    fn draw(plan: Plan, seed: Seed) -> Self {
        let mut rng = seed.rng();
        let (mut site_of, mut treated) = (vec![], vec![]);
        let shuffled = |count: usize, rng: &mut Random| {
            let mut arms: Vec<bool> = (0..count).map(|at| at % 2 == 0).collect();
            arms.shuffle(rng);
            arms
        };
        match plan {
            Plan::Patients { rows, share, by_site } => (0..rows).for_each(|row| {
                site_of.push(row % 5);
                let lean = if by_site { 0.08 * (row % 5) as f64 } else { 0. };
                treated.push(rng.random_bool(share + lean));
            }),
            Plan::Centres { rows, count, share } => (0..rows).for_each(|_| {
                site_of.push((rng.random::<f64>().powi(2) * count as f64) as usize);
                treated.push(rng.random_bool(share));
            }),
            Plan::Blocks { count, size } => (0..count).for_each(|block| {
                site_of.extend(vec![block; size]);
                treated.extend(shuffled(size, &mut rng));
            }),
            Plan::Clusters { count } | Plan::Visits { patients: count } => {
                for (site, arm) in shuffled(count, &mut rng).into_iter().enumerate() {
                    let size = rng.random_range(if plan == (Plan::Clusters { count }) {
                        5..60
                    } else {
                        1..8
                    });
                    site_of.extend(vec![site; size]);
                    treated.extend(vec![arm; size]);
                }
            }
        }

        let sites: Vec<[f64; 3]> = (0..=site_of.iter().copied().max().unwrap_or(0))
            .map(|_| [0; 3].map(|_| normal(&mut rng)))
            .collect();
        type Draw = fn([f64; 3], &mut Random) -> f64;
        let numeric: [(&str, Draw); 11] = [
            ("y", |site, rng| (0.5 * site[0] + normal(rng) > 0.5).into()),
            ("age", |site, rng| (60. + 4. * site[0] + 10. * normal(rng)).round()),
            ("crp", |site, rng| (0.5 * site[1] + 1.5 * normal(rng)).exp()),
            ("rare", |_, rng| rng.random_bool(0.02).into()),
            ("local", |site, rng| (site[2] + normal(rng) > 2.5).into()),
            ("stage", |site, rng| (site[1] + normal(rng)).abs().floor()),
            ("lab", |site, rng| if site[2] + normal(rng) > 1. { f64::NAN } else { normal(rng) }),
            ("beds", |site, _| (5. + 2. * site[1]).exp().round()),
            ("volume", |site, _| (2. * site[2]).exp()),
            ("urban", |site, _| (site[2] > 0.).into()),
            ("teaching", |site, _| (site[0] > 1.5).into()),
        ];
        let mut table = Frame::new([("t", treated.clone())]).unwrap();
        for (name, draw) in numeric {
            table = table
                .with(name, Vec::from_iter(site_of.iter().map(|&at| draw(sites[at], &mut rng))))
                .unwrap();
        }
        let diagnosis =
            site_of.iter().map(|_| format!("d{}", (1.2 * normal(&mut rng)).exp().min(14.) as u8));
        let table = table
            .with("diagnosis", Categorical::new(diagnosis))
            .and_then(|table| {
                table.with("place", Categorical::new(site_of.iter().map(|at| format!("s{at}"))))
            })
            .unwrap();
        Self { table, treated, plan, rng }
    }

    /// Adds a column that is drawn from each row's number and arm.
    fn with(mut self, name: &str, draw: impl Fn(usize, bool, &mut Random) -> f64) -> Self {
        let values =
            self.treated.iter().enumerate().map(|(row, &arm)| draw(row, arm, &mut self.rng));
        let values: Vec<f64> = values.collect();
        Self { table: self.table.with(name, values).unwrap(), ..self }
    }

    fn undeclared(&self) -> CohortBuilder {
        Cohort::builder(self.table.clone()).adverse("y", "1").treatment("t", "1").randomised()
    }

    fn declared(&self) -> CohortBuilder {
        match self.plan {
            Plan::Patients { by_site: false, .. } => self.undeclared(),
            Plan::Patients { .. } | Plan::Centres { .. } | Plan::Blocks { .. } => {
                self.undeclared().group("place")
            }
            Plan::Clusters { .. } => self.undeclared().cluster("place"),
            Plan::Visits { .. } => self.undeclared().id("place"),
        }
    }
}

/// Checks that the builder refuses the column `name`, and that its message has the `flag`.
#[track_caller]
pub(super) fn assert_refuses(builder: CohortBuilder, name: &str, flag: &str) {
    let error = builder.build().map(drop).unwrap_err();
    let named = matches!(error.root(), Error::Column { .. })
        && error.to_string().contains(&format!("{name:?}"));
    assert!(named && error.to_string().contains(flag), "{error}");
}

const PLAIN: Plan = Plan::Patients { rows: 600, share: 0.5, by_site: false };

#[test]
fn values_levels_and_gaps_that_follow_the_arm_are_refused_unless_listed() {
    let late: [fn(usize, bool, &mut Random) -> f64; 5] = [
        |_, arm, rng| normal(rng) - f64::from(arm),
        |_, arm, rng| (3. * (normal(rng) - f64::from(arm))).exp(),
        |_, arm, rng| (arm && rng.random_bool(0.25)).into(),
        |_, arm, rng| if arm && rng.random_bool(0.3) { f64::NAN } else { normal(rng) },
        |_, arm, rng| if arm && rng.random_bool(0.6) { 1. } else { rng.random_range(0..3).into() },
    ];
    let plans = [
        PLAIN,
        Plan::Blocks { count: 300, size: 2 },
        Plan::Visits { patients: 300 },
        Plan::Clusters { count: 40 },
    ];
    for plan in plans {
        for draw in late {
            let trial = Trial::draw(plan, Seed(1)).with("late", draw);
            assert_refuses(trial.declared(), "late", "--ignore");
            assert!(trial.declared().covariates(["age", "late"]).build().is_ok());
        }
    }
    let twelve = Trial::draw(Plan::Clusters { count: 12 }, Seed(1));
    assert_refuses(
        twelve.with("late", |_, arm, rng| normal(rng) - 2. * f64::from(arm)).declared(),
        "late",
        "--ignore",
    );
}

#[test]
fn undeclared_allocations_and_clusters_are_refused() {
    let trials = Trial::draw(Plan::Patients { rows: 3000, share: 0.4, by_site: true }, Seed(1));
    assert_refuses(trials.undeclared(), "place", "--group");
    let coded = trials.with("trial", |row, _, _| (row % 5) as f64);
    assert_refuses(coded.undeclared().covariates(["age"]), "trial", "--group");
    let clusters = Trial::draw(Plan::Clusters { count: 12 }, Seed(1));
    assert_refuses(clusters.undeclared(), "place", "--cluster");
}

#[test]
fn a_slight_imbalance_in_a_very_large_trial_is_noted() {
    let treated = Vec::from_iter((0..40_000).map(|row| row % 2 == 0));
    let table =
        Frame::new([("t", treated), ("y", Vec::from_iter((0..40_000).map(|row| row % 7 == 0)))])
            .unwrap();
    let build = |more: usize| {
        let relief = (0..40_000).map(|row| row / 2 % 100 < 50 + more * (row % 2));
        let table = table.clone().with("relief", Vec::from_iter(relief)).unwrap();
        Cohort::builder(table).adverse("y", "1").treatment("t", "1").randomised()
    };
    // Four points are 0.08 standard deviations, and eight standard errors.
    let note = build(4).build().unwrap().column_uses()[2].note.clone();
    assert!(note.unwrap().contains("slightly"));
    assert_refuses(build(6), "relief", "--ignore");
}

#[test]
fn small_clusters_under_any_name_are_asked_about() {
    let rows = || 0..300;
    let table = Frame::new([("t", Vec::from_iter(rows().map(|row| row / 3 % 2 == 0)))])
        .and_then(|table| table.with("y", Vec::from_iter(rows().map(|row| row % 7 == 0))))
        .and_then(|table| table.with("home", Vec::from_iter(rows().map(|row| f64::from(row / 3)))));
    let builder = Cohort::builder(table.unwrap()).adverse("y", "1").treatment("t", "1");
    assert_refuses(builder.randomised(), "home", "--cluster");
}

#[test]
fn a_covariate_that_coincides_with_the_arms_of_a_few_clusters_is_left_out() {
    let trial = Trial::draw(Plan::Clusters { count: 12 }, Seed(1))
        .with("dose", |_, arm, _| 5. * f64::from(arm));
    let cohort = trial.declared().build().unwrap();
    assert!(!cohort.covariates().has("dose") && cohort.covariates().has("beds"));
}

/// Sixty patients with four rows each, and a column `name` that is made from their numbers.
fn visits(name: &str, column: fn(Vec<usize>) -> Column) -> CohortBuilder {
    let mut rng = Seed(1).rng();
    let patients: Vec<usize> = (0..240).map(|row| row % 60).collect();
    let mut noise = || gather(&Vec::from_iter((0..60).map(|_| normal(&mut rng))), &patients);
    let table = Frame::new([("a", noise()), ("b", noise())])
        .and_then(|table| table.with("t", Vec::from_iter(patients.iter().map(|at| at % 2 == 0))))
        .and_then(|table| table.with("y", Vec::from_iter((0..240).map(|row| row % 7 < 2))))
        .and_then(|table| table.with("key", Vec::from_iter(patients.iter().map(|&at| at as f64))))
        .and_then(|table| table.with(name, column(patients)));
    Cohort::builder(table.unwrap()).adverse("y", "1").treatment("t", "1").randomised()
}

#[test]
fn an_identifier_that_repeats_is_asked_about_and_is_no_covariate_once_patients_are_known() {
    let counted =
        |patients: Vec<usize>| Vec::from_iter(patients.iter().map(|&at| at as f64 + 1001.)).into();
    let sparse =
        |patients: Vec<usize>| Vec::from_iter(patients.iter().map(|&at| (at * at) as f64)).into();
    let scattered = |patients: Vec<usize>| {
        Vec::from_iter(patients.iter().map(|&at| (104_729 + at * 611_953 % 800_000) as f64)).into()
    };
    let named = |patients: Vec<usize>| {
        Vec::from_iter(patients.iter().map(|at| format!("Name {at}"))).into()
    };
    type Form = fn(Vec<usize>) -> Column;
    let forms: [(&str, Form); 4] =
        [("patient_id", sparse), ("SUBJID", named), ("who", named), ("child", counted)];
    for (name, column) in forms {
        assert_refuses(visits(name, column).ignore(["key"]), name, "--id");
        assert_refuses(visits(name, column).ignore(["key"]).covariates(["a"]), name, "--id");
        assert_eq!(
            visits(name, column).id("key").build().unwrap().covariates().names(),
            ["a", "b"]
        );
    }
    let unnamed = visits("nhs", scattered).ignore(["key"]);
    assert_refuses(unnamed.clone(), "nhs", "--id");
    assert_refuses(unnamed.covariates(["a"]), "nhs", "--id");
    let families =
        |patients: Vec<usize>| Vec::from_iter(patients.iter().map(|at| (at / 3) as f64)).into();
    assert_refuses(visits("family_id", families).id("key"), "family_id", "--cluster");
}

#[test]
fn what_follows_from_a_measurement_and_codes_that_recur_by_chance_are_no_sign_of_patients() {
    let mut rng = Seed(1).rng();
    let ages: Vec<f64> = (0..400).map(|_| rng.random_range(30..90).into()).collect();
    let derived = |from: fn(&f64) -> f64| Vec::from_iter(ages.iter().map(from));
    let table = Frame::new([
        ("age", ages.clone()),
        ("squared", derived(|age| (age - 60.).powi(2))),
        ("decade", derived(|age| (age / 10.).floor())),
        ("born", derived(|age| 2020. - age)),
        ("y", (0..400).map(|_| rng.random_bool(0.4).into()).collect()),
    ]);
    let diagnoses = Categorical::new((0..400).map(|_| format!("I{}", rng.random_range(0..120))));
    let builder = Cohort::builder(table.unwrap().with("icd", diagnoses).unwrap());
    assert_eq!(builder.adverse("y", "1").build().unwrap().covariates().names().len(), 4);
}

#[test]
fn small_centres_keep_their_patients_and_small_clusters_are_asked_about() {
    let trial = Trial::draw(Plan::Centres { rows: 600, count: 250, share: 0.5 }, Seed(1));
    let cohort = trial.declared().build().unwrap();
    assert_eq!((cohort.len(), cohort.design()), (600, Some(Design::Randomised)));
    let treated = Vec::from_iter(cohort.treated().unwrap().iter().map(|&arm| f64::from(arm)));
    let expected = cohort.mean(cohort.propensity().unwrap());
    approx::assert_abs_diff_eq!(expected, cohort.mean(&treated), epsilon = 1e-12);

    // No home of three is improbable by itself, and one stray patient hides the design.
    let homes = Vec::from_iter((0..300).map(|row| f64::from(row / 3)));
    let cohort = Cohort::adverse(Frame::empty(300), [0.; 300]).unwrap().with_groups(homes).unwrap();
    let error = cohort.randomised((0..300).map(|row| row / 3 % 2 == 1 || row == 0)).unwrap_err();
    assert!(error.to_string().contains("--cluster"), "{error}");
}

#[test]
fn numbering_may_start_again_in_each_group_and_a_site_is_adjusted_for() {
    let trial = Trial::draw(PLAIN, Seed(1))
        .with("patient_id", |row, _, _| (row / 5) as f64)
        .with("hospital_id", |row, _, _| (row % 23) as f64);
    assert_refuses(trial.undeclared(), "patient_id", "--group");
    let cohort = trial.undeclared().group("place").build().unwrap();
    assert!(!cohort.covariates().has("patient_id"));
    assert!(matches!(cohort.covariates().column("hospital_id"), Ok(Column::Categorical(_))));
}

const HONEST: [Plan; 17] = [
    Plan::Centres { rows: 60, count: 20, share: 0.5 },
    Plan::Centres { rows: 600, count: 250, share: 0.5 },
    Plan::Centres { rows: 600, count: 100, share: 0.75 },
    Plan::Patients { rows: 30, share: 0.5, by_site: false },
    Plan::Patients { rows: 60, share: 0.33, by_site: false },
    Plan::Patients { rows: 300, share: 0.1, by_site: false },
    Plan::Patients { rows: 300, share: 0.3, by_site: true },
    Plan::Patients { rows: 3000, share: 0.5, by_site: false },
    Plan::Blocks { count: 15, size: 2 },
    Plan::Blocks { count: 100, size: 2 },
    Plan::Blocks { count: 50, size: 4 },
    Plan::Clusters { count: 6 },
    Plan::Clusters { count: 12 },
    Plan::Clusters { count: 24 },
    Plan::Clusters { count: 40 },
    Plan::Visits { patients: 24 },
    Plan::Visits { patients: 200 },
];

/// The messages with which so many honest trials of each plan are stopped.
fn false_alarms(replicates: usize) -> Vec<String> {
    let mut stopped = vec![];
    for (at, plan) in HONEST.into_iter().enumerate() {
        for replicate in 0..replicates {
            let trial = Trial::draw(plan, Seed(5).nth(at).nth(replicate));
            // A draw without any event is no trial to analyse, rather than a false alarm.
            if trial.table.numbers("y").unwrap().contains(&1.)
                && let Err(error) = trial.declared().build()
            {
                stopped.push(format!("{plan:?}: {:.70}", error.to_string()));
            }
        }
    }
    stopped
}

#[test]
fn honest_trials_pass() {
    assert_eq!(false_alarms(10), [""; 0]);
}

#[test]
#[ignore = "slow"]
fn under_one_honest_trial_in_a_thousand_is_stopped() {
    let (stopped, trials) = (false_alarms(2000), 2000 * HONEST.len());
    println!("{} of {trials} were stopped: {stopped:#?}", stopped.len());
    assert!(1000 * stopped.len() < trials);
}
