# Times nnet and e1071 on the work of benches/peer_learners.rs.
# Prints task,peer,seconds,AUC.
# usage: Rscript learners.R GUSTO.csv
gusto <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE)
x <- scale(model.matrix(~., gusto[-(1:3)])[, -1])
y <- gusto$day30
training <- seq(2, nrow(x), 2)
fewer <- seq(2, nrow(x), 10)
test <- seq(1, nrow(x), 2)

report <- function(task, peer, predict_test) {
  seconds <- system.time(risks <- predict_test())[["elapsed"]]
  events <- y[test] == 1
  auc <- (mean(rank(risks)[events]) - (sum(events) + 1) / 2) / sum(!events)
  cat(sprintf("%s,%s,%.4f,%.4f\n", task, peer, seconds, auc))
}

set.seed(1)
report("network_5_of_5_units", "nnet", function() {
  one <- function(start) {
    fit <- nnet::nnet(x[training, ], y[training],
      size = 5, decay = 1, entropy = TRUE, trace = FALSE
    )
    predict(fit, x[test, ])[, 1]
  }
  Reduce(`+`, parallel::mclapply(1:5, one, mc.cores = 2)) / 5
})
report("linear_svm_3051_rows", "e1071", function() {
  classes <- factor(y[fewer])
  fit <- e1071::svm(x[fewer, ], classes,
    kernel = "linear", cost = 0.1, scale = FALSE, probability = TRUE,
    class.weights = length(classes) / (2 * table(classes))
  )
  attr(predict(fit, x[test, ], probability = TRUE), "probabilities")[, "1"]
})
