# For each study, whether refund finds a difference: by pffr's p-value, and by fosr.perm's permutations.
# The file has a row a curve, which starts with its study and its group.
suppressMessages(library(refund))
set.seed(1)
table <- read.csv(commandArgs(TRUE)[1], header = FALSE)
for (study in split(table, table[, 1])) {
  data <- data.frame(group = study[, 2])
  data$curves <- as.matrix(study[, -(1:2)])
  times <- seq(0, 1, length = ncol(data$curves))
  p_value <- summary(pffr(curves ~ group, yind = times, data = data))$s.table[2, "p-value"]
  design <- cbind(1, data$group)
  capture.output({
    # The smoothness is chosen once, on the real groups, or each permutation would search again.
    lambda <- fosr(Y = data$curves, X = design, argvals = times)$lambda
    test <- fosr.perm(Y = data$curves, X = design, argvals = times, lambda = lambda,
                      lambda0 = lambda, nperm = 99, prelim = 0, plot = FALSE)
  })
  cat(as.integer(p_value <= 0.05), as.integer(any(test$signif)), "\n")
}
