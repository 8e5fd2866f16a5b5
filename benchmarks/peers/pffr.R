# The least seconds that refund's pffr takes to regress curves, a row each, on the group in their
# first column. The first of the runs also loads its libraries.
table <- as.matrix(read.csv(commandArgs(TRUE)[1], header = FALSE))
data <- data.frame(group = table[, 1])
data$curves <- table[, -1]
suppressMessages(library(refund))
times <- seq_len(ncol(data$curves))
cat(min(replicate(3, system.time(pffr(curves ~ group, yind = times, data = data))[["elapsed"]])))
