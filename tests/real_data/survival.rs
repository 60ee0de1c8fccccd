//! Survival statistics and Cox regression on `colon`, `pbc` and `rotterdam`, beside R's `survival`.
//!
//! `survival.R` writes the data and R's answers. It runs on the `Rscript` that `HTE_RSCRIPT` names,
//! by default the one on the path.

use std::path::Path;
use std::process::Command;

use hte::data::read_table;
use hte::metrics::EventTimes;
use hte::solve::{CoxProblem, Ties, cox};
use hte::{Estimate, Frame, Result};

const TIMES: [f64; 3] = [365., 1000., 1825.];
const HORIZON: f64 = 1825.;

/// Named figures, in the order in which the script computes them.
#[derive(Default)]
struct Figures(Vec<(&'static str, f64)>);

impl Figures {
    fn add(&mut self, name: &'static str, values: impl IntoIterator<Item = f64>) {
        self.0.extend(values.into_iter().map(|value| (name, value)));
    }

    fn values(&mut self, name: &'static str, estimates: &[Estimate]) {
        self.add(name, estimates.iter().map(|estimate| estimate.value().expect(name)));
    }

    fn errors(&mut self, name: &'static str, estimates: &[Estimate]) {
        self.add(name, estimates.iter().map(|estimate| estimate.se().expect(name)));
    }

    fn greenwood(&mut self, times: &EventTimes) {
        let curve = times.curve();
        self.errors("greenwood", &TIMES.map(|time| curve.survival(time)));
        self.add("at_risk", TIMES.map(|time| curve.at_risk(time) as f64));
        self.errors("mean_se", &[curve.restricted_mean(HORIZON)]);
    }

    fn curves(&mut self, times: &EventTimes, competing: &[bool]) -> Result<()> {
        let (plain, several) = (times.curve(), times.clone().competing(competing)?.curve());
        let survival = TIMES.map(|time| plain.survival(time));
        self.values("kaplan_meier", &survival);
        self.errors("kaplan_meier_se", &survival);
        self.values("restricted_mean", &[plain.restricted_mean(HORIZON)]);
        let incidence = TIMES.map(|time| several.risk(time));
        self.values("aalen_johansen", &incidence);
        self.errors("aalen_johansen_se", &incidence);
        self.values("time_lost", &[several.time_lost(HORIZON)]);
        Ok(())
    }

    fn regression(&mut self, problem: &CoxProblem) -> Result<()> {
        let fit = cox(problem)?;
        self.add("coefficients", fit.coefficients.weights.clone());
        self.add("model_se", fit.standard_errors());
        self.add("sandwich_se", fit.sandwich(problem, None)?.diag().mapv(f64::sqrt));
        self.add("log_likelihood", [fit.log_likelihood]);
        let hazard = problem.baseline(&fit.coefficients)?[&1].at(HORIZON);
        self.add("log_baseline", [hazard.ln() + fit.coefficients.intercept]);
        Ok(())
    }
}

fn figures(data: &Frame) -> Result<Figures> {
    let (time, status) = (data.complete("time")?, data.complete("status")?);
    let [event, competing] =
        [1., 2.].map(|code| status.iter().map(|&own| own == code).collect::<Vec<_>>());
    let names: Vec<_> = data.names().iter().filter(|name| name.starts_with("x_")).collect();
    let x = data.matrix(&names)?;
    let strata = data.complete("stratum")?.iter().map(|&label| label as usize).collect();
    let stratifications = [vec![1; data.len()], strata];

    let mut figures = Figures::default();
    figures.greenwood(&EventTimes::new(&time, &event)?);
    for weights in [vec![1.; data.len()], data.complete("weight")?.to_vec()] {
        let times = EventTimes::new(&time, &event)?.weights(&weights)?;
        figures.curves(&times, &competing)?;
        let c = [times.uno_c(&data.complete("x_3")?, HORIZON)?];
        figures.values("uno_c", &c);
        figures.errors("uno_c_se", &c);
        for strata in &stratifications {
            for ties in [Ties::Efron, Ties::Breslow] {
                let problem = CoxProblem::new(x.view(), &time, &event);
                figures.regression(&problem.weights(&weights).strata(strata).ties(ties))?;
            }
        }
    }
    Ok(figures)
}

#[test]
#[ignore = "needs R and its package survival"]
fn curves_concordance_and_cox_regression_match_r() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let rscript = std::env::var_os("HTE_RSCRIPT").unwrap_or("Rscript".into());
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/real_data/survival.R");
    let run = Command::new(rscript).arg(script).arg(folder.path()).status();
    assert!(run.expect("Rscript on the path, or in HTE_RSCRIPT").success());

    let mut misses = Vec::new();
    for name in ["colon", "pbc", "rotterdam"] {
        let read = |extension| read_table(folder.path().join(name).with_extension(extension));
        let (Figures(found), expected) = (figures(&read("csv")?)?, read("values.csv")?);
        let (labels, values) = (expected.labels("figure")?, expected.complete("value")?);
        assert_eq!(found.len(), expected.len());
        let mut worst = 0f64;
        for (row, (figure, found)) in found.into_iter().enumerate() {
            assert_eq!(labels.label(row), Some(figure));
            let difference = (found - values[row]).abs();
            worst = worst.max(difference);
            if difference.is_nan() || difference > 1e-6 {
                misses.push(format!("{name}, {figure}: {found} is not {}", values[row]));
            }
        }
        println!("{name}: {} figures, which differ by at most {worst:.1e}", expected.len());
    }
    assert!(misses.is_empty(), "{misses:#?}");
    Ok(())
}
