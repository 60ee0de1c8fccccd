# Times glmnet's Cox lasso path, with Efron's ties, on workloads that it first writes to DIR.
# usage: Rscript cox_glmnet.R DIR
# A workload has NAME.x (by column), .time, .status and .lambda, as little-endian doubles, and a
# row in index.csv. glmnet's weights go to NAME.glmnet.beta, and its CPU seconds are printed.
suppressMessages(library(glmnet))
library(survival)
folder <- commandArgs(TRUE)[1]
set.seed(1)

real <- function(data, time, status, covariates) {
  x <- model.matrix(covariates, data)[, -1]
  kept <- match(rownames(x), rownames(data))
  list(x = x, time = pmax(time[kept], 0.5), status = status[kept])
}

simulated <- function(rows, columns, effects, steps = Inf) {
  x <- sqrt(0.7) * matrix(rnorm(rows * columns), rows) + sqrt(0.3) * rnorm(rows)
  event <- rexp(rows, exp(x[, seq_along(effects)] %*% effects))
  censoring <- rexp(rows, 0.7)
  time <- pmin(event, censoring)
  if (is.finite(steps)) time <- ceiling(time * steps)
  list(x = x, time = time, status = as.numeric(event <= censoring))
}

workloads <- list(
  cox_rotterdam = real(
    rotterdam, rotterdam$dtime, rotterdam$death,
    ~ (age + meno + size + grade + nodes + pgr + er) * (hormon + chemo)
  ),
  cox_trial = simulated(2000, 40, c(0.7, 0.5, -0.3)),
  cox_tied = simulated(20000, 100, seq(-0.5, 0.6, length.out = 10), steps = 12),
  cox_tall = simulated(200000, 50, seq(-0.5, 0.6, length.out = 10)),
  cox_wide = simulated(500, 10000, seq(-1, 1, length.out = 20))
)

save_doubles <- function(values, name, extension) {
  writeBin(as.double(values), file.path(folder, paste0(name, ".", extension)))
}

for (name in names(workloads)) {
  work <- workloads[[name]]
  x <- scale(work$x)
  y <- Surv(work$time, work$status)
  largest <- max(abs(crossprod(x, residuals(coxph(y ~ 1, timefix = FALSE))))) / nrow(x)
  # On wide data glmnet takes minutes below a twentieth of the largest lambda, and then gives up.
  lambda <- largest * (if (ncol(x) > nrow(x)) 0.05 else 0.001)^seq(0, 1, length.out = 100)
  seconds <- Inf
  for (run in seq_len(if (length(x) > 1e6) 1 else 5)) {
    used <- system.time(
      fit <- glmnet(x, y, "cox", lambda = lambda, standardize = FALSE, cox.ties = "efron")
    )
    seconds <- min(seconds, used[["user.self"]] + used[["sys.self"]])
  }
  save_doubles(x, name, "x")
  save_doubles(work$time, name, "time")
  save_doubles(work$status, name, "status")
  # glmnet may stop early, and then both are judged on the part of the path that it reached.
  save_doubles(fit$lambda, name, "lambda")
  save_doubles(as.matrix(coef(fit)), name, "glmnet.beta")
  cat(sprintf("%s,glmnet,%.5f\n", name, seconds))
}
sizes <- t(sapply(workloads, function(work) dim(work$x)))
index <- data.frame(name = names(workloads), n = sizes[, 1], p = sizes[, 2])
write.csv(index, file.path(folder, "index.csv"), row.names = FALSE)
