# Seconds that refund's pffr takes to regress curves, a row each, on the group in their first column.
table <- as.matrix(read.csv(commandArgs(TRUE)[1], header = FALSE))
data <- data.frame(group = table[, 1])
data$curves <- table[, -1]
suppressMessages(library(refund))
cat(system.time(pffr(curves ~ group, yind = seq_len(ncol(data$curves)), data = data))[["elapsed"]])
