use approx::assert_abs_diff_eq;
use hte_core::{Categorical, Frame, Mean, PatientRows, Seed};
use hte_solve::expit;
use rand::RngExt;

use super::*;

const RISK: &str = "\u{feff}# From Table 2\r
Name: Cough score
developed in: Utrecht
developed in: \"Leiden #2\"
development AUC: 0.70 (0.65–0.75)
intercept: −2.5   # as printed
0.02 * age
+ 1e-4 × age × age
0.9 * [temp ≥ 37.8]
- 0.5 * (\"runny nose\" != yes) * (age < 60)
";

const BENEFIT: &str = "predicts: benefit
form: logistic
outcome: adverse
intercept: -3
0.02 * age
0.4 * treated
-0.01 * age * Treated";

fn patients() -> Frame {
    let numbers = Frame::new([("age", vec![50., 70.]), ("temp", vec![37.8, 37.])]).unwrap();
    numbers.with("runny nose", Categorical::new(["no", "no"])).unwrap()
}

fn predict(text: &str) -> Vec<f64> {
    WrittenModel::from_str(text).unwrap().model.predict(&patients()).unwrap()
}

#[test]
fn a_risk_model_reads_as_papers_print_it() {
    let written = WrittenModel::from_str(RISK).unwrap();
    assert_eq!(written.name.as_deref(), Some("Cough score"));
    assert_eq!(written.developed_in, ["Utrecht", "Leiden #2"]);
    assert_eq!(written.development_auc, Some(Estimate::between(0.7, 0.65, 0.75)));
    let expected = [-2.5 + 1. + 0.25 + 0.9 - 0.5, -2.5 + 1.4 + 0.49].map(expit);
    assert_abs_diff_eq!(&predict(RISK)[..], &expected[..], epsilon = 1e-12);
}

#[test]
fn a_cox_model_raises_its_baseline_survival_to_the_hazard_ratio() {
    let text = "form: cox\nhorizon: 10\nbaseline survival: 0.9\nintercept: -2.5\n0.05 * age";
    assert_eq!(WrittenModel::from_str(text).unwrap().horizon, Some(10.));
    let expected = [0.1, 1. - 0.9f64.powf(1f64.exp())];
    assert_abs_diff_eq!(&predict(text)[..], &expected[..], epsilon = 1e-12);
}

#[test]
fn each_form_of_benefit_has_its_sign() {
    let sum = "predicts: benefit\nintercept: 0.1\n-0.01 * age\n";
    assert_abs_diff_eq!(predict(&format!("{sum}form: direct"))[0], -0.4, epsilon = 1e-12);
    let tian = |outcome| predict(&format!("{sum}form: tian\noutcome: {outcome}"))[0];
    assert_abs_diff_eq!(tian("adverse"), 0.2f64.tanh(), epsilon = 1e-12);
    assert_abs_diff_eq!(tian("desirable"), -0.2f64.tanh(), epsilon = 1e-12);
    assert_abs_diff_eq!(predict(BENEFIT)[1], expit(-1.6) - expit(-1.9), epsilon = 1e-12);
}

#[test]
fn a_written_model_is_saved_and_loaded_like_any_other() {
    let FinalModel::Mean(model) = WrittenModel::from_str(RISK).unwrap().model else { panic!() };
    let json = serde_json::to_string(&model.save(PatientRows::Omit).unwrap()).unwrap();
    let loaded = crate::loader().load::<Mean>(&serde_json::from_str(&json).unwrap()).unwrap();
    assert_eq!(loaded.predict(&patients()).unwrap().0, predict(RISK));
}

#[test]
fn a_mistake_is_reported_with_its_line() {
    let mistakes = [
        ("intercpt: 1", "did you mean \"intercept\""),
        ("intercept: 2", "already given in line 1"),
        ("0.3 * b * a", "already given in line 2"),
        ("0,5 * age", "decimal point"),
        ("nan * age", "not a number"),
        ("--1 * age", "not a number"),
        ("0.5 age", "expected a term"),
        ("0.5", "expected a term"),
        ("0.5 *", "a factor is"),
        ("0.5 * age + 0.3 * sex", "one term to a line"),
        ("0.5 * (age - 50)", "operator"),
        ("0.5 * log(crp)", "derive a column"),
        ("0.5 * 2 * age", "a number where a column"),
        ("0.5 * temp > high", "not a number"),
        ("0.5 * \"age", "not closed"),
        ("1 * a * b * c * d * e * f * g * h * i", "at most 8"),
        ("development auc: 70", "between 0 and 1"),
        ("predicts: benfit", "did you mean"),
        ("predicts: benefit", "needs a `form:`"),
        ("form: cox\nhorizon: 5", "needs its `baseline survival:`"),
        ("form: cox\nbaseline survival: 0.9", "and the `horizon:`"),
        ("form: cox\npredicts: benefit", "is for `predicts: risk`"),
        ("baseline survival: 0.9", "is for `form: cox`"),
        ("baseline survival: 90", "between 0 and 1"),
        ("horizon: 0", "above 0"),
        ("form: tian", "is for `predicts: benefit`"),
        ("form: tian\npredicts: benefit", "needs an `outcome:`"),
        ("form: logistic\npredicts: benefit", "factor `treated`"),
    ];
    for (line, expected) in mistakes {
        let text = format!("intercept: 1\n0.1 * a * b\n\n{line}");
        let message = WrittenModel::from_str(&text).err().unwrap().to_string();
        assert!(message.starts_with("line 4: ") && message.contains(expected), "{line}: {message}");
    }
}

#[test]
fn what_is_missing_or_past_a_limit_is_refused() {
    let why = |text: &str| WrittenModel::from_str(text).err().unwrap().to_string();
    assert!(why("").contains("no terms") && why("1 * age").contains("no `intercept:`"));
    assert!(why(&"#".repeat(2 << 20)).contains("1 MB"));
    let many: String = (0..10_001).map(|term| format!("1 * x{term}\n")).collect();
    assert!(why(&many).starts_with("line 10001"));
}

#[test]
fn mutated_texts_give_a_model_or_an_error() {
    let pieces: Vec<char> = "\n\"#*:()[]<>=!-+−≥é\0 .0e9".chars().collect();
    let (mut rng, mut accepted) = (Seed(1).rng(), 0);
    for round in 0..20_000 {
        let mut text: Vec<char> = [RISK, BENEFIT][round % 2].chars().collect();
        for _ in 0..rng.random_range(1..4) {
            let start = rng.random_range(0..text.len());
            let end = text.len().min(start + rng.random_range(0..8));
            let replacement = match rng.random_range(0..3) {
                0 => vec![],
                1 => text[start..end].repeat(2),
                _ => vec![pieces[rng.random_range(0..pieces.len())]],
            };
            text.splice(start..end, replacement);
        }
        let text: String = text.into_iter().collect();
        match WrittenModel::from_str(&text).map(|written| written.model.predict(&patients())) {
            Ok(Ok(predictions)) => {
                assert!(predictions.iter().all(|value| value.is_finite()), "{text}");
                accepted += 1;
            }
            Ok(Err(_)) => {}
            Err(error) => {
                let message = error.to_string();
                assert!(message.starts_with("line ") || message.contains("intercept"), "{message}");
            }
        }
    }
    assert!(accepted > 1000);
}
