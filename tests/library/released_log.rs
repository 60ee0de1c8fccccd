//! The log that version 0.1.0 wrote for `hte simulate prognosis --replicates 2 --rows 100`.

use hte::resample::Shard;
use hte::studies::PrognosisSimulation;
use hte::{Context, Result, Seed};

#[test]
fn a_finished_log_of_the_first_release_is_merged_and_summarised() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let log = folder.path().join("log.jsonl");
    std::fs::write(&log, include_str!("../logs/prognosis-0.1.0.jsonl"))?;
    let study = PrognosisSimulation { replicates: 2, rows: 100 };
    let (experiment, cx) = (study.experiment()?, Context::new(Seed(1)));

    let merged = experiment.merge(&[&log], &cx)?;
    assert_eq!(experiment.run_shard(Shard::WHOLE, &log, &cx)?, merged);
    // This is the figure in the table that the release wrote beside the log.
    let brier = study.summarise(&merged, &cx).mean(1, "SIT1", "brier").cloned();
    assert_eq!(brier.map(|brier| brier.value()), Some(Ok(0.073_676_755_154_422_83)));
    assert!(experiment.merge(&[&log], &Context::new(Seed(2))).is_err());
    Ok(())
}
