# Times one grf causal forest on the International Stroke Trial, with two threads.
# usage: Rscript grf_ist.R IST_CSV
ist <- read.csv(commandArgs(TRUE)[1], na.strings = "", stringsAsFactors = TRUE)
ist <- ist[!is.na(ist$DEAD_OR_DEPENDENT), ]
x <- model.matrix(~., model.frame(~., ist[-(1:4)], na.action = na.pass))[, -1]
y <- as.integer(ist$DEAD_OR_DEPENDENT == "Y")
w <- as.integer(ist$RXASP == "Y")
time <- system.time(grf::causal_forest(x, y, w, W.hat = mean(w), num.threads = 2))
cat(sprintf("default_study_ist,grf,%.1f\n", time[["elapsed"]]))
