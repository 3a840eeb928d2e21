# Fit y.csv and x.csv with Hmsc: probit, a random effect for each row, default priors.
# Arguments: draws, warm-up iterations, thinning, chains.
library(Hmsc)
run <- as.integer(commandArgs(trailingOnly = TRUE))
y <- as.matrix(read.csv("y.csv", header = FALSE, na.strings = "nan"))
x <- read.csv("x.csv", header = FALSE)
set.seed(1)

took <- system.time({
  design <- data.frame(row = factor(seq_len(nrow(y))))
  model <- Hmsc(
    Y = y, XData = x, XFormula = ~., distr = "probit", studyDesign = design,
    ranLevels = list(row = HmscRandomLevel(units = design$row))
  )
  model <- sampleMcmc(
    model, samples = run[1], transient = run[2], thin = run[3], nChains = run[4],
    updater = list(GammaEta = FALSE), verbose = 0
  )
})
cpu <- sum(took[c("user.self", "sys.self", "user.child", "sys.child")])
writeBin(c(as.numeric(Sys.time()), took[["elapsed"]], cpu), "span.bin")

# The draws that computeAssociations averages, by chain, then draw, then pair.
associations <- function(draw) {
  correlations <- cov2cor(crossprod(draw$Lambda[[1]]))
  correlations[lower.tri(correlations)]
}
writeBin(unlist(lapply(model$postList, lapply, associations), use.names = FALSE), "draws.bin")
