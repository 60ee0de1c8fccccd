# Times grf's AUTOC with 1,000 resamples of 20,000 rows, as benches/peer_metrics.rs times ours.
# usage: Rscript autoc.R
set.seed(1)
scores <- rnorm(2e4)
priorities <- rnorm(2e4)
invisible(loadNamespace("grf"))
time <- system.time(grf::rank_average_treatment_effect.fit(scores, priorities, R = 1000))
cat(sprintf("autoc_interval_2e4,grf,%.3f\n", time[["elapsed"]]))
