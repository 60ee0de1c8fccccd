# Writes three data sets of R's survival package to DIR, with that package's answers on them.
# usage: Rscript survival.R DIR
# NAME.csv has time, status (1 the event, 2 a competing event), weight, stratum and x_ columns.
# NAME.values.csv has one row for each figure, in the order in which survival.rs computes them.
library(survival)
folder <- commandArgs(TRUE)[1]

table_of <- function(data, time, status, stratum, covariates) {
  x <- model.matrix(covariates, model.frame(covariates, data, na.action = na.pass))[, -1]
  colnames(x) <- paste0("x_", seq_len(ncol(x)))
  weight <- 0.5 + seq_along(time) %% 7 / 4
  na.omit(data.frame(time, status, weight, stratum = as.integer(factor(stratum)), x))
}

first <- colon[colon$etype == 1, ]
death <- colon[colon$etype == 2, ]
tables <- list(
  colon = table_of(
    first, first$time, ifelse(first$status == 1, 1, 2 * death$status), first$extent,
    ~ rx + sex + age + obstruct + nodes
  ),
  pbc = table_of(
    pbc, pbc$time, c(0, 2, 1)[pbc$status + 1], pbc$edema,
    ~ age + sex + log(bili) + albumin + log(protime)
  ),
  # Whole months make most times tied.
  rotterdam = with(rotterdam, table_of(
    rotterdam, ifelse(recur == 1, rtime, dtime) %/% 30 * 30, ifelse(recur == 1, 1, 2 * death), meno,
    ~ age + size + grade + nodes + pgr + er + hormon + chemo
  ))
)
times <- c(365, 1000, 1825)
horizon <- 1825

curves <- function(data, weight) {
  plain <- survfit(Surv(time, status == 1) ~ 1, data, weights = weight, robust = TRUE)
  several <- survfit(Surv(time, factor(status, 0:2)) ~ 1, data, weights = weight)
  at <- findInterval(times, plain$time)
  list(
    kaplan_meier = plain$surv[at],
    kaplan_meier_se = summary(plain, times = times)$std.err,
    restricted_mean = summary(plain, rmean = horizon)$table[["rmean"]],
    aalen_johansen = several$pstate[at, 2],
    aalen_johansen_se = several$std.err[at, 2],
    time_lost = summary(several, rmean = horizon)$table[2, "rmean"]
  )
}

greenwood <- function(data) {
  fit <- summary(survfit(Surv(time, status == 1) ~ 1, data), times = times, rmean = horizon)
  list(greenwood = fit$std.err, at_risk = fit$n.risk, mean_se = fit$table[["se(rmean)"]])
}

regression <- function(data, weight, stratum, ties) {
  patients <- data.frame(data[c("time", "status")], stratum)
  patients$x <- as.matrix(data[startsWith(names(data), "x_")])
  fit <- coxph(
    Surv(time, status == 1) ~ x + strata(stratum), patients,
    weights = weight, ties = ties, robust = TRUE, eps = 1e-11, toler.chol = 1e-13, model = TRUE
  )
  baseline <- basehaz(fit, centered = FALSE)
  first <- if (is.null(baseline$strata)) TRUE else as.integer(baseline$strata) == 1
  hazard <- baseline$hazard[first][findInterval(horizon, baseline$time[first])]
  list(
    coefficients = coef(fit),
    model_se = sqrt(diag(fit$naive.var)), sandwich_se = sqrt(diag(fit$var)),
    log_likelihood = fit$loglik[2], log_baseline = log(hazard)
  )
}

uno <- function(data, weight) {
  fit <- concordance(
    Surv(time, status == 1) ~ x_3, data,
    weights = weight, timewt = "n/G2", ymax = horizon, reverse = TRUE
  )
  list(uno_c = fit$concordance, uno_c_se = sqrt(fit$var))
}

for (name in names(tables)) {
  data <- tables[[name]]
  ones <- rep(1, nrow(data))
  values <- greenwood(data)
  for (weight in list(ones, data$weight)) {
    data$weight <- weight
    values <- c(values, curves(data, weight), uno(data, weight))
    for (stratum in list(ones, data$stratum)) {
      for (ties in c("efron", "breslow")) {
        values <- c(values, regression(data, weight, stratum, ties))
      }
    }
  }
  write.csv(data, file.path(folder, paste0(name, ".csv")), row.names = FALSE)
  figures <- data.frame(figure = rep(names(values), lengths(values)), value = unlist(values))
  write.csv(figures, file.path(folder, paste0(name, ".values.csv")), row.names = FALSE)
}
