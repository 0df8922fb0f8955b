# Under the Euclidean distance, PERMANOVA of one feature is R's own analysis of variance.
library(mmdkit)

set.seed(1)
plots <- data.frame(
  soil = rep(c("clay", "loam", "sand"), 12), depth = rep(1:4, each = 9), `wet days` = runif(36),
  block = gl(2, 1, 36), check.names = FALSE
)
yield <- matrix(rnorm(36) + plots$depth, dimnames = list(paste0("p", 1:36), "yield"))

expect_anova <- function(formula, ..., like = formula, data = plots) {
  expected <- anova(lm(like, plots))
  found <- mmd_associate(formula, data = data, permanova = TRUE, by = "terms", quiet = TRUE, ...)$terms
  rows <- tail(seq_len(nrow(expected) - 1), nrow(found))
  stopifnot(found$df == expected$Df[rows], abs(found$ss - expected$`Sum Sq`[rows]) < 1e-9)
}

expect_anova(yield ~ soil * depth)
expect_anova(yield ~ soil / block)
expect_anova(yield ~ (soil + log(depth) + `wet days`)^2 - soil:log(depth))
expect_anova(yield ~ factor(depth) + I(`wet days` / depth))
expect_anova(yield ~ .)
expect_anova(dist(yield) ~ soil, like = yield ~ soil)
soil_last <- terms(yield ~ depth * block + soil, keep.order = TRUE)
expect_anova(yield ~ soil + Condition(depth * block), like = soil_last)
expect_anova(yield ~ `wet days`, strata = plots$block, like = yield ~ block + `wet days`)
expect_anova(yield ~ `wet days`, strata = "block", like = yield ~ block + `wet days`)

# Rows that have names are joined by them.
named <- `rownames<-`(plots, rownames(yield))[sample(36), ]
expect_anova(yield ~ depth * soil, data = named)
expect_anova(yield ~ depth, data = named, strata = named$block, like = yield ~ block + depth)

counts <- matrix(rpois(180, 4) + 1, 36)
ss_of <- function(formula, ...) mmd_associate(formula, plots, permanova = TRUE, quiet = TRUE, ...)$terms$ss
bray <- dist(counts, "manhattan") / as.dist(outer(rowSums(counts), rowSums(counts), "+"))
chords <- dist(counts / sqrt(rowSums(counts^2)))
log_ratios <- dist(log(counts) - rowMeans(log(counts)))
stopifnot(
  all.equal(ss_of(counts ~ soil, distance = "bray"), ss_of(bray ~ soil)),
  all.equal(ss_of(counts ~ soil, method = "chord"), ss_of(chords ~ soil)),
  all.equal(ss_of(counts ~ soil, method = "aitchison"), ss_of(log_ratios ~ soil))
)

# The RV coefficient of two single features is their squared correlation.
second <- yield + rnorm(36)
for (given in list(second, dist(second))) {
  found <- mmd_associate(yield ~ 1, with_data = given, permanova = TRUE, quiet = TRUE)$terms$correlation
  stopifnot(abs(found - cor(yield, second)^2) < 1e-12)
}

stopifnot(!isNamespaceLoaded("SummarizedExperiment"))

for (wrong in list(~soil, yield ~ soil - 1, yield ~ poly(depth, 2))) {
  stopifnot(inherits(tryCatch(mmd_associate(wrong, data = plots), error = identity), "mmdkit_error"))
}
