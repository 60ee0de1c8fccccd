use hte_core::{Categorical, Cohort, Context, Frame, Learner, Model, Seed};
use rand::RngExt;

use super::*;

fn cohort(covariates: Frame) -> Cohort {
    let rows = covariates.len();
    Cohort::desirable(covariates, vec![0.; rows]).unwrap()
}

fn fit(tree: PolicyTree, covariates: &Frame, scores: &[f64]) -> Policy {
    tree.fit_scores(&cohort(covariates.clone()), scores, &Context::default()).unwrap()
}

/// The most that any tree of these `questions` gains in `rows`, by trying them all.
fn exhaustive(rows: &[usize], questions: &[Vec<bool>], rewards: &[f64], depth: usize) -> f64 {
    let leaf = rows.iter().map(|&row| rewards[row]).sum::<f64>().max(0.);
    let split = |answers: &Vec<bool>| {
        let (yes, no): (Vec<usize>, Vec<usize>) = rows.iter().partition(|&&row| answers[row]);
        let value = |rows| exhaustive(rows, questions, rewards, depth - 1);
        (yes.len().min(no.len()) >= 12).then(|| value(&yes) + value(&no))
    };
    questions.iter().filter(|_| depth > 0).filter_map(split).fold(leaf, f64::max)
}

#[test]
fn the_search_equals_trying_every_tree() {
    for seed in 0..20 {
        let mut rng = Seed(seed).rng();
        let mut draw = |gaps: f64| -> Vec<f64> {
            let value = |_| {
                if rng.random_bool(gaps) { f64::NAN } else { f64::from(rng.random_range(0..5)) }
            };
            (0..150).map(value).collect()
        };
        let (full, gappy, site, weights) = (draw(0.), draw(0.2), draw(0.1), draw(0.));
        let scores: Vec<f64> = (0..150).map(|_| rng.random_range(-1.0..1.2)).collect();
        let mut questions = vec![];
        for (at, gaps) in (0..5).flat_map(|at| [(f64::from(at), false), (f64::from(at), true)]) {
            let ask = |values: &[f64], holds: fn(&f64, &f64) -> bool| -> Vec<bool> {
                values.iter().map(|v| if v.is_nan() { gaps } else { holds(v, &at) }).collect()
            };
            questions.extend([ask(&full, f64::gt), ask(&gappy, f64::gt), ask(&site, f64::eq)]);
        }
        questions.push(site.iter().map(|site| site.is_nan()).collect());
        let site = hte_core::Column::from(site).to_categorical();
        let frame = Frame::new([("a", full), ("b", gappy)]).unwrap().with("site", site).unwrap();
        let cohort = cohort(frame.clone()).with_weights(weights.iter().map(|w| w + 1.)).unwrap();
        let rewards: Vec<f64> = (0..150).map(|r| cohort.weight(r) * (scores[r] - 0.1)).collect();
        for depth in [1, 2] {
            let tree = PolicyTree::new().depth(depth).cost(0.1).smallest_leaf(12);
            let policy = tree.fit_scores(&cohort, &scores, &Context::default()).unwrap();
            let (treated, gains) = (policy.rule().decide(&frame).unwrap(), policy.predict(&frame));
            assert!(gains.unwrap().iter().zip(&treated).all(|(&gain, &t)| (gain > 0.) == t));
            let gain: f64 = (0..150).filter(|&row| treated[row]).map(|row| rewards[row]).sum();
            let best = exhaustive(&Vec::from_iter(0..150), &questions, &rewards, depth);
            approx::assert_relative_eq!(gain, best, epsilon = 1e-9);
        }
    }
}

#[test]
fn depth_two_finds_what_no_single_question_shows() {
    let age: Vec<f64> = (0..200).map(|row| f64::from(row % 2) * 20. + 50.).collect();
    let sex = Categorical::new((0..200).map(|row| ["f", "m"][row / 2 % 2]));
    let frame = Frame::new([("age", age)]).unwrap().with("sex", sex).unwrap();
    let scores: Vec<f64> = (0..200).map(|row| [1., -1., -1., 1.][row % 4]).collect();
    assert_eq!(*fit(PolicyTree::new().depth(1), &frame, &scores).rule(), Rule::Withhold);
    assert_eq!(
        fit(PolicyTree::new(), &frame, &scores).rule().to_string(),
        "treat if age > 60 and sex != f, or if age <= 60 and sex = f"
    );
}

#[test]
fn gaps_are_spelt_out_or_follow_the_larger_branch() {
    let crp = |third: f64| {
        let values: Vec<f64> = (0..90).map(|row| [100., 300., third][row % 3]).collect();
        Frame::new([("crp", values)]).unwrap()
    };
    let scores: Vec<f64> = (0..90).map(|row| [-1., 1., 1.][row % 3]).collect();
    let gappy = fit(PolicyTree::new(), &crp(f64::NAN), &scores);
    assert_eq!(gappy.rule().to_string(), "treat if crp > 200 (or missing)");
    let complete = fit(PolicyTree::new(), &crp(300.), &scores);
    assert_eq!(complete.rule().to_string(), "treat if crp > 200");
    assert!(complete.predict(&crp(f64::NAN)).unwrap()[2] > 0.);
}

#[test]
fn a_wide_table_keeps_the_columns_that_matter() {
    let mut rng = Seed(1).rng();
    let mut column =
        |at| (format!("x{at}"), Vec::from_iter((0..600).map(|_| rng.random_range(0..2).into())));
    let frame = Frame::new((0..300).map(&mut column).collect::<Vec<(String, Vec<f64>)>>()).unwrap();
    let (a, b) = (frame.numbers("x98").unwrap(), frame.numbers("x99").unwrap());
    let scores: Vec<f64> = (0..600).map(|row| a[row] * b[row] - 0.6).collect();
    let mut columns = fit(PolicyTree::new(), &frame, &scores).columns();
    columns.sort();
    assert_eq!(columns, ["x98", "x99"]);
}

#[test]
fn confounding_does_not_turn_the_rule_round() {
    let mut rng = Seed(2).rng();
    let [ill, marker]: [Vec<f64>; 2] =
        [(); 2].map(|()| (0..3000).map(|_| rng.random_range(0..2).into()).collect());
    let treated: Vec<bool> = ill.iter().map(|ill| rng.random_bool(0.2 + 0.6 * ill)).collect();
    let risk =
        |row: usize| 0.25 + 0.5 * ill[row] + f64::from(treated[row]) * (0.15 - 0.3 * marker[row]);
    let died: Vec<f64> = (0..3000).map(|row| rng.random_bool(risk(row)).into()).collect();
    let frame = Frame::new([("ill", ill), ("marker", marker)]).unwrap();
    let cohort = Cohort::adverse(frame, died).unwrap().observational(treated).unwrap();
    let policy = PolicyTree::new().fit(&cohort, &Context::default()).unwrap();
    assert_eq!(policy.rule().to_string(), "treat if marker > 0");
}

#[test]
fn bad_settings_are_named() {
    let message = |tree: PolicyTree| {
        let fitted = tree.fit_scores(&cohort(Frame::empty(1)), &[1.], &Context::default());
        fitted.unwrap_err().to_string()
    };
    assert!(message(PolicyTree::new().depth(3)).contains("1 or 2"));
    assert!(message(PolicyTree::new().cost(f64::NAN)).contains("cost"));
    assert!(message(PolicyTree::new().smallest_leaf(1)).contains("smallest leaf"));
}

#[test]
fn without_questions_everyone_or_nobody_is_treated() {
    let frame = Frame::new([("x", Vec::from_iter((0..100).map(f64::from)))]).unwrap();
    let scores: Vec<f64> = (0..100).map(|row| if row < 75 { 0.5 } else { -0.5 }).collect();
    let policy = fit(PolicyTree::new().depth(0), &frame, &scores);
    assert_eq!(*policy.rule(), Rule::Treat);
    approx::assert_relative_eq!(policy.predict(&frame).unwrap()[99], 0.25, epsilon = 1e-12);
    assert_eq!(*fit(PolicyTree::new().depth(0).cost(0.3), &frame, &scores).rule(), Rule::Withhold);
    for gain in [0.1, 0., -0.1] {
        let saved = Policy::uniform(gain).save(hte_core::PatientRows::Omit).unwrap();
        let loaded = crate::loader().load::<hte_core::Benefit>(&saved).unwrap();
        assert_eq!(loaded.predict(&Frame::empty(1)).unwrap().0, [gain]);
    }
}

#[test]
fn a_leaf_counts_patients_and_not_their_rows() {
    let names = Categorical::new((0..60).map(|row| if row < 4 { "secret" } else { "flu" }));
    let x = Vec::from_iter((0..60).map(f64::from));
    let once = cohort(Frame::new([("x", x)]).unwrap().with("name", names).unwrap());
    let rows: Vec<usize> = (0..60).chain((0..40).map(|visit| visit % 4)).collect();
    let scores: Vec<f64> = rows.iter().map(|&row| if row < 4 { 9. } else { -1. }).collect();
    let tree = PolicyTree::new().smallest_leaf(5);
    let policy = tree.fit_scores(&once.subset(&rows), &scores, &Context::default()).unwrap();
    let treated = policy.rule().decide(once.covariates()).unwrap();
    assert!(treated.iter().filter(|&&treat| treat).count() >= 5 && policy.columns() == ["x"]);
}

#[test]
fn labels_that_are_coded_otherwise_are_refused_and_a_stray_one_is_not() {
    let sexes = |labels: [&str; 2], stray: &str| {
        let label = |row: usize| if row == 0 { stray } else { labels[row % 2] };
        Frame::new([("sex", Categorical::new((0..200).map(label)))]).unwrap()
    };
    let scores: Vec<f64> = (0..200).map(|row| [-1., 1.][row % 2]).collect();
    let policy = fit(PolicyTree::new(), &sexes(["F", "M"], "F"), &scores);
    let saved = policy.save(hte_core::PatientRows::Omit).unwrap();
    let policy = crate::loader().load::<hte_core::Benefit>(&saved).unwrap();
    let error = policy.predict(&sexes(["female", "male"], "female")).unwrap_err();
    assert!(error.to_string().contains("recode the column"), "{error}");
    let gains = policy.predict(&sexes(["F", "M"], "unknown")).unwrap();
    assert!((1..200).all(|row| (gains[row] > 0.) == (row % 2 == 1)));
}
