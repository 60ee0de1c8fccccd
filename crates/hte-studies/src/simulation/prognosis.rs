//! The simulation study of treatment in prognostic models (Groenwold and colleagues, 2016).

use hte_core::{Context, Estimate, Model, Result, Seed, gather, require};
use hte_data::{Generator, PrognosisScenario, Simulated};
use hte_metrics::WrongDecisions;
use hte_models::{Prognostic, Regression, Strategy};
use hte_resample::{Experiment, Incident, MeanMeasure, Measures, Replicates};
use serde::{Deserialize, Serialize};

use super::apparent::{CURVE, decisions, with_accuracy, with_curve};

/// The paper's abbreviation of each strategy.
const STRATEGIES: [(&str, Strategy); 4] = [
    ("SIT", Strategy::Ignore),
    ("AUT", Strategy::Untreated),
    ("IPW", Strategy::Weight),
    ("MT", Strategy::Model),
];
const PREDICTORS: [&str; 2] = ["x1", "x2"];
const MOST_ROWS: usize = 1_000_000;

/// The ten [scenarios](PrognosisScenario::all) × eight methods of Groenwold and colleagues (2016).
///
/// The methods are `SIT` (ignore treatment), `AUT` (fit on the untreated), `IPW` (weight) and `MT`
/// (model it), each followed by its number of predictors: 1 for `x1` alone, 2 for both. `true` is
/// the model that made the data.
///
/// | measure | meaning |
/// | --- | --- |
/// | `false_positive` | the share of all patients whose predicted risk reaches 10% while their true untreated risk does not |
/// | `false_negative` | the reverse |
/// | `brier`, `c_statistic` | on the rows that were fitted, under the treatment received |
/// | `observed_over_expected` | the whole sample's rate over the mean fitted risk |
/// | `se_x1` | the standard error of the coefficient of `x1`; for `IPW`, the sandwich's |
///
/// Scenarios 1 and 6 also have the wrong decisions at thresholds from 2.5 to 50%.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PrognosisSimulation {
    /// The datasets per scenario: 1,000 by default.
    pub replicates: usize,
    /// The patients per dataset, from 50 to 1,000,000: 1,000 by default.
    pub rows: usize,
}

/// What a [`PrognosisSimulation`] found.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PrognosisResult {
    /// The version of `hte` that ran it.
    pub version: &'static str,
    /// The seed that fixes the result.
    pub seed: Seed,
    /// Its size.
    pub settings: PrognosisSimulation,
    /// The scenarios, which the other fields name `1` to `10`.
    pub scenarios: [PrognosisScenario; 10],
    /// The mean of each measure, with its Monte Carlo error.
    pub table: Vec<MeanMeasure>,
    /// The wrong decisions by threshold, in scenarios 1 and 6.
    pub curves: Vec<ThresholdCurve>,
    /// The fits that failed.
    pub failures: Vec<Incident>,
    /// What fits noted, such as Firth's correction.
    pub notes: Vec<Incident>,
}

/// One method's wrong decisions by threshold, with Monte Carlo intervals.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ThresholdCurve {
    /// The scenario's name.
    pub scenario: String,
    /// The method's name.
    pub method: String,
    /// The shares at each threshold.
    pub points: Vec<WrongDecisions>,
}

/// A dataset, and whether its scenario has threshold curves.
type Dataset = (Simulated, bool);

impl Default for PrognosisSimulation {
    fn default() -> Self {
        Self { replicates: 1000, rows: 1000 }
    }
}

impl PrognosisSimulation {
    /// Runs the whole study on this machine.
    pub fn run(self, cx: &Context) -> Result<PrognosisResult> {
        Ok(self.summarise(&self.experiment()?.run(cx)?, cx))
    }

    /// The study as an experiment, to run in shards or to add methods to. Each scenario and each
    /// dataset comes with whether it has threshold curves.
    pub fn experiment(self) -> Result<Experiment<'static, (Generator, bool), Dataset>> {
        require((50..=MOST_ROWS).contains(&self.rows), "rows", "from 50 to 1,000,000", self.rows)?;
        let mut experiment = Experiment::new(draw).replicates(self.replicates);
        for (at, scenario) in PrognosisScenario::all().into_iter().enumerate() {
            let generator = scenario.generator().rows(self.rows);
            experiment = experiment.scenario((at + 1).to_string(), (generator, at % 5 == 0));
        }
        for predictors in [&PREDICTORS[..1], &PREDICTORS[..]] {
            for (name, strategy) in STRATEGIES {
                let learner = strategy.around(Regression::new()).propensity(Regression::new());
                let method = move |data: &_, cx: &_| fitted(&learner, predictors, data, cx);
                experiment = experiment.method(format!("{name}{}", predictors.len()), method);
            }
        }
        Ok(experiment.method("true", true_model).setting("the number of rows", self.rows))
    }

    /// The result, from the replicates of [`experiment`](Self::experiment).
    pub fn summarise(self, replicates: &Replicates, cx: &Context) -> PrognosisResult {
        let (points, table): (Vec<_>, Vec<_>) =
            replicates.table().into_iter().partition(|row| row.measure.contains(" at "));
        let same_cell =
            |a: &MeanMeasure, b: &MeanMeasure| (&a.scenario, &a.method) == (&b.scenario, &b.method);
        PrognosisResult {
            version: env!("CARGO_PKG_VERSION"),
            seed: cx.seed(),
            settings: self,
            scenarios: PrognosisScenario::all(),
            table,
            curves: points.chunk_by(same_cell).map(curve).collect(),
            failures: replicates.failures(),
            notes: replicates.notes(),
        }
    }
}

impl PrognosisResult {
    /// The mean of a measure in the scenario with this number, from 1 to 10.
    pub fn mean(&self, scenario: usize, method: &str, measure: &str) -> Option<&Estimate> {
        let scenario = scenario.to_string();
        let wanted = |row: &&MeanMeasure| {
            row.scenario == scenario && row.method == method && row.measure == measure
        };
        self.table.iter().find(wanted).map(|row| &row.mean)
    }
}

fn draw((generator, curves): &(Generator, bool), seed: Seed) -> Result<Dataset> {
    let mut simulated = generator.draw(seed)?;
    // The paper estimates propensities in its trials too, so the methods are not told the design.
    simulated.cohort =
        simulated.cohort.observational(simulated.cohort.treated()?.iter().copied())?;
    Ok((simulated, *curves))
}

fn fitted(
    learner: &Prognostic<Regression>,
    predictors: &[&str],
    data: &Dataset,
    cx: &Context,
) -> Result<Measures> {
    let everybody = &data.0.cohort;
    let cohort = everybody.with_covariates(everybody.covariates().select(predictors)?)?;
    let model = learner.fit_plain(&cohort, cx)?;
    let untreated = model.predict(cohort.covariates())?;
    let se = model.inner.coefficient(PREDICTORS[0])?.se().unwrap_or(f64::NAN);
    let (y, risks) = match model.strategy {
        Strategy::Ignore | Strategy::Weight => (cohort.y(), &untreated[..]),
        Strategy::Model => (cohort.y(), &model.predict_as_treated(&cohort)?[..]),
        Strategy::Untreated => {
            let treated = cohort.treated()?;
            let rows: Vec<usize> = (0..cohort.len()).filter(|&row| !treated[row]).collect();
            (&gather(cohort.y(), &rows)[..], &gather(&untreated, &rows)[..])
        }
    };
    Ok(measures(data, &untreated, y, risks, se))
}

fn true_model(data: &Dataset, _: &Context) -> Result<Measures> {
    let Simulated { cohort, truth, .. } = &data.0;
    let arms = cohort.treated()?.iter().zip(truth.control.iter().zip(&*truth.treated));
    let risks: Vec<f64> = arms.map(|(&treated, (&c, &t))| [c, t][usize::from(treated)]).collect();
    Ok(measures(data, &truth.control, cohort.y(), &risks, 0.))
}

/// Measures everybody's `untreated` risk, and the `fitted` risks of the patients with outcomes `y`.
fn measures(
    (data, curves): &Dataset,
    untreated: &[f64],
    y: &[f64],
    fitted: &[f64],
    se: f64,
) -> Measures {
    let truth = &data.truth.control;
    let rate = data.cohort.mean(data.cohort.y());
    let measures = with_accuracy(decisions(untreated, truth), y, fitted, rate).with("se_x1", se);
    if *curves { with_curve(measures, untreated, truth) } else { measures }
}

fn curve(rows: &[MeanMeasure]) -> ThresholdCurve {
    let mean = |name: &String| {
        let row = rows.iter().find(|row| row.measure == *name);
        row.map_or_else(|| Estimate::undefined("it was not measured"), |row| row.mean.clone())
    };
    let point = |(threshold, [positive, negative]): &(f64, [String; 2])| WrongDecisions {
        threshold: *threshold,
        overtreated: mean(positive),
        undertreated: mean(negative),
    };
    let (scenario, method) = (rows[0].scenario.clone(), rows[0].method.clone());
    ThresholdCurve { scenario, method, points: CURVE.iter().map(point).collect() }
}
