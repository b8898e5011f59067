# Usage: Rscript flexmix.R TABLE N_EXPERTS N_STARTS N_ITERATIONS SEED FAMILY
# Prints the seconds and the log-likelihood. With 0 iterations it runs to convergence.
suppressMessages(library(flexmix))
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1])
numbers <- as.integer(arguments[2:5])
inputs <- paste(head(names(table), -1), collapse = "+")
control <- list(minprior = 0)
if (numbers[3] > 0) control <- c(control, iter.max = numbers[3], tolerance = 0)
set.seed(numbers[4])
seconds <- system.time(
  model <- stepFlexmix(
    as.formula(paste("y ~", inputs)),
    data = table, k = numbers[1], nrep = numbers[2], control = control, verbose = FALSE,
    model = FLXMRglm(family = arguments[6]),
    concomitant = FLXPmultinom(as.formula(paste("~", inputs)))
  )
)[["elapsed"]]
cat(seconds, model@logLik)
