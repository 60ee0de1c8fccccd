//! `hte simulate`

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use hte::data::{Generator, PneumoniaTrials, PrognosisScenario};
use hte::report::Report;
use hte::report::words::{count, printable};
use hte::resample::Shard;
use hte::studies::{PrognosisSimulation, StudyResult, StudySpec};
use hte::{Context, Error, Result};

use crate::output::{Folder, SingleFile};
use crate::study::{csv, described, publish};
use crate::terminal;

const EXAMPLES: &str = "Examples:
  hte simulate cohort pneumonia --out simulated
  hte simulate prognosis --out study
  hte simulate prognosis --shard 1/2 --log 1.jsonl
  hte simulate prognosis --shard 2/2 --log 2.jsonl
  hte simulate prognosis --merge 1.jsonl 2.jsonl --out study";

/// Write a cohort whose true benefit is known, or run a simulation study
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Simulate {
    #[command(subcommand)]
    what: What,
}

#[derive(Subcommand)]
enum What {
    Cohort(Cohort),
    Prognosis(Prognosis),
}

/// Write cohort.csv, and each patient's true benefit in truth.csv
#[derive(Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
struct Cohort {
    /// The study that the cohort is shaped like
    shape: Shape,
    /// The folder for the two files
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Replace them if they exist
    #[arg(long)]
    overwrite: bool,
    /// The number of patients [default: as in that study]
    #[arg(long, value_name = "N")]
    rows: Option<usize>,
    /// The share of covariates' values that are missing at random [default: as in that study]
    #[arg(long, value_name = "SHARE")]
    gaps: Option<f64>,
    /// For pneumonia: the log odds ratio of death at the mean CRP [default: -0.25]
    #[arg(long, value_name = "X")]
    effect: Option<f64>,
    /// For pneumonia: its fall per standard deviation of CRP [default: 0.6]
    #[arg(long, value_name = "X")]
    modification: Option<f64>,
    /// For prognosis: the scenario, randomised up to 5 and confounded from 6 [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=10))]
    scenario: Option<u8>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Shape {
    /// Six trials of corticosteroids, with CRP as the modifier
    Pneumonia,
    /// Observational data on fluid, norepinephrine and kidney injury
    Cystectomy,
    /// Two predictors and a treatment
    Prognosis,
    /// Patients of two hospitals, all treated with corticosteroids
    Response,
    /// Eight diagnostic studies without treatment
    Diagnosis,
}

/// Compare four ways to handle treatment in a prognostic model, in ten scenarios
#[derive(Args)]
#[command(after_help = EXAMPLES)]
struct Prognosis {
    /// The folder for result.json, table.csv, report.html and figures/
    #[arg(long, value_name = "DIR", required_unless_present = "shard")]
    out: Option<PathBuf>,
    /// Replace an earlier result in that folder
    #[arg(long)]
    overwrite: bool,
    /// The datasets per scenario
    #[arg(long, value_name = "N", default_value_t = PrognosisSimulation::default().replicates)]
    replicates: usize,
    /// The patients per dataset
    #[arg(long, value_name = "N", default_value_t = PrognosisSimulation::default().rows)]
    rows: usize,
    /// Append each finished replicate to this file, and resume from it if it exists
    #[arg(long, value_name = "FILE", visible_alias = "resume")]
    log: Option<PathBuf>,
    /// Run only this part of the replicates, into the log
    #[arg(long, value_name = "I/N", requires = "log", conflicts_with = "out")]
    shard: Option<Shard>,
    /// Take the replicates from the logs of all shards; give the settings that they were run with
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["log", "shard"])]
    merge: Vec<PathBuf>,
}

impl Simulate {
    pub(crate) fn run(&self, cx: &Context) -> Result<()> {
        match &self.what {
            What::Cohort(command) => command.run(cx),
            What::Prognosis(command) => command.run(cx),
        }
    }
}

impl Cohort {
    fn run(&self, cx: &Context) -> Result<()> {
        let [patients, truth] = ["cohort.csv", "truth.csv"].map(|name| self.out.join(name));
        let claim = |path| SingleFile::claim(path, self.overwrite, []);
        let files = [claim(&patients)?, claim(&truth)?];
        let (generator, roles) = self.population()?;
        let simulated = generator.draw(cx.seed())?;
        let tables = [csv(&simulated.table()?)?, csv(&simulated.truth.table()?)?];
        files.iter().zip(tables).try_for_each(|(file, table)| file.write(&table, cx))?;
        let [patients, truth] =
            [patients, truth].map(|path| printable(&path.display().to_string()));
        let truth = match simulated.cohort.design() {
            Some(_) => format!(
                "Their true benefit, in {truth}, averages {:.4}",
                simulated.truth.average_benefit()
            ),
            None => format!("Their true risks are in {truth}"),
        };
        let rows = count(simulated.cohort.len());
        terminal::print(format!(
            "{patients} has {rows} patients. {truth}.\nThe columns' roles are: {roles}\n"
        ))
    }

    /// The generator, and the flags with which to study its cohorts.
    fn population(&self) -> Result<(Generator, &'static str)> {
        if self.shape != Shape::Pneumonia && self.effect.or(self.modification).is_some() {
            return Err(Error::setting(
                "--effect and --modification",
                "are for the shape pneumonia",
            ));
        }
        if self.shape != Shape::Prognosis && self.scenario.is_some() {
            return Err(Error::setting("--scenario", "is for the shape prognosis"));
        }
        let usual = PneumoniaTrials::default();
        let trials = PneumoniaTrials {
            modification: self.modification.unwrap_or(usual.modification),
            effect: self.effect.unwrap_or(usual.effect),
            gaps: self.gaps.unwrap_or(usual.gaps),
        };
        let scenario = PrognosisScenario::all()[usize::from(self.scenario.unwrap_or(1)) - 1];
        let (generator, roles) = match self.shape {
            Shape::Pneumonia => (
                trials.generator(),
                "--adverse died --treatment steroid=1 --randomised --group trial",
            ),
            Shape::Cystectomy => (
                Generator::cystectomy(),
                "--adverse aki --treatment liberal=1 --observational --ignore fluid,norepinephrine",
            ),
            Shape::Prognosis if scenario.confounded => {
                (scenario.generator(), "--adverse y --treatment treated=1 --observational")
            }
            Shape::Prognosis => {
                (scenario.generator(), "--adverse y --treatment treated=1 --randomised")
            }
            Shape::Response => {
                (Generator::steroid_response(), "--desirable response --group hospital")
            }
            Shape::Diagnosis => {
                (Generator::diagnostic_studies(), "--adverse pneumonia --group study")
            }
        };
        let generator = self.rows.into_iter().fold(generator, Generator::rows);
        Ok((self.gaps.into_iter().fold(generator, Generator::gaps), roles))
    }
}

impl Prognosis {
    fn run(&self, cx: &Context) -> Result<()> {
        let claim =
            |out: &PathBuf| Folder::claim(out, self.overwrite, self.merge.iter().chain(&self.log));
        let folder = self.out.as_ref().map(claim).transpose()?;
        let study = PrognosisSimulation { replicates: self.replicates, rows: self.rows };
        let (experiment, shard) = (study.experiment()?, self.shard.unwrap_or(Shard::WHOLE));
        let replicates = match &self.log {
            Some(log) => experiment.run_shard(shard, log, cx)?,
            None if self.merge.is_empty() => experiment.run(cx)?,
            None => experiment.merge(&self.merge, cx)?,
        };
        let Some(folder) = folder else {
            let failed: usize = replicates.failures().iter().map(|f| f.replicates.len()).sum();
            return terminal::print(format!(
                "Shard {shard} is complete. Fits that failed: {failed}.\n"
            ));
        };
        let mut analysis = super::simulated(StudySpec::Prognosis(study));
        analysis.seed = cx.seed();
        let result = StudyResult::Prognosis(study.summarise(&replicates, cx).into());
        publish(&folder, &result, &result.page(), vec![described(&analysis, &folder)?], cx)
    }
}
