# Usage: Rscript kohonen.R TABLE N_TRAINING MODE
# For "online" or "batch", prints the seconds and a 20 x 20 map's prototypes, by row.
# For "xyf", prints the seconds and the accuracy on the remaining rows.
suppressMessages(library(kohonen))
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1])
training <- seq_len(as.integer(arguments[2]))
X <- as.matrix(table[, -ncol(table)])
y <- factor(table$y)
grid <- somgrid(20, 20, "rectangular")
set.seed(0)
if (arguments[3] == "xyf") {
  seconds <- system.time(map <- xyf(X[training, ], y[training], grid = grid, rlen = 100))
  predicted <- predict(map, newdata = X[-training, ], whatmap = 1)$predictions[[2]]
  cat(seconds[["elapsed"]], mean(!is.na(predicted) & predicted == y[-training]))
} else {
  seconds <- system.time(map <- som(X[training, ], grid, rlen = 10, mode = arguments[3]))
  cat(seconds[["elapsed"]], t(getCodes(map)))
}
