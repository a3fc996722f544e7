# Writes ten more series of R's, with the errors of nnetar and of a linear model on them, under the
# protocol of tests/data/series/baseline.json. Run from the project's root: Rscript studies/forecast_peers.R
suppressMessages(library(forecast))
folder <- "tests/data/series/confirmation"
series <- list(
  USAccDeaths = USAccDeaths, UKgas = UKgas, JohnsonJohnson = JohnsonJohnson,
  UKDriverDeaths = UKDriverDeaths, nhtemp = nhtemp, discoveries = discoveries, austres = austres,
  BJsales.lead = BJsales.lead, beaver1 = ts(beaver1$temp), treering = window(treering, start = 1580)
)

errors <- function(y, n_train, predict_from, sd) {
  n <- length(y)
  misses <- t(sapply(n_train:(n - 1), function(t) {
    y[t + 1:12] - as.numeric(predict_from(ts(y[1:t], frequency = frequency(y))))
  }))
  c(rmse_1 = sqrt(mean(misses[, 1]^2)), rmse_h1_to_12 = sqrt(mean(na.omit(misses)^2)),
    coverage_95 = mean(abs(misses[, 1]) <= 1.96 * sd))
}

peers <- function(y) {
  n_train <- floor(0.8 * length(y))
  train <- ts(y[1:n_train], frequency = frequency(y))
  nets <- sapply(1:5, function(seed) {
    set.seed(seed)
    fit <- nnetar(train)
    errors(y, n_train, function(past) forecast(nnetar(past, model = fit), 12)$mean,
           sd(residuals(fit), na.rm = TRUE))
  })
  fit <- suppressWarnings(ar(train, aic = TRUE, method = "ols"))
  linear <- errors(y, n_train, function(past) predict(fit, past, n.ahead = 12)$pred,
                   sd(fit$resid, na.rm = TRUE))
  list(n_train = n_train, period = frequency(y), nnetar = as.list(rowMeans(nets)), ar_ols = as.list(linear))
}

str(peers(lynx))  # to compare with baseline.json
for (name in names(series)) {
  y <- series[[name]]
  write.csv(data.frame(time = signif(as.numeric(time(y)), 10), value = as.numeric(y)),
            file.path(folder, paste0(name, ".csv")), row.names = FALSE, quote = FALSE)
}
protocol <- list(versions = paste0("R ", getRversion(), ", forecast ", packageVersion("forecast")),
                 method = "As in ../baseline.json; computed by studies/forecast_peers.R.")
jsonlite::write_json(list(protocol = protocol, series = lapply(series, peers)),
                     file.path(folder, "baseline.json"), digits = 8, auto_unbox = TRUE, pretty = TRUE)
