# Labels, sheets and second tables go by id where both sides have ids, and otherwise by position. The
# reference is one data frame that holds all the columns.
library(mmdkit)

set.seed(2)
rows <- 0:47
whole <- data.frame(
  u = rnorm(48) + rows %% 2, v = rnorm(48), w = rnorm(48), arm = c("a", "b"), age = runif(48, 20, 80),
  ward = ifelse(rows < 20, "east", "west"), person = paste0("p", rows %% 12), row.names = paste0("s", rows)
)
features <- c("u", "v", "w")
quick <- list(bandwidth = 2, transform = "none", seed = 1, quiet = TRUE)

numbers_of <- function(command, ...) {
  result <- unclass(do.call(command, c(list(...), quick)))
  rapply(result[setdiff(names(result), c("run", "options", "inputs"))], identity, "numeric", how = "unlist")
}
mmd2 <- function(...) do.call(mmd_test, c(list(..., permutations = 0), quick))$mmd2
refusal <- function(call) tryCatch(call, mmdkit_error = conditionMessage)
named <- function(table, column) setNames(table[[column]], rownames(table))

weighted <- list(by = "arm", groups = c("a", "b"))
pairings <- list(
  by = list(mmd_test, "arm", list(permutations = 19)),
  strata = list(mmd_test, "ward", list(by = "arm", permutations = 19)),
  subject = list(mmd_test, "person", list(by = "arm", permutations = 19)),
  each = list(mmd_explain, "ward", list(by = "arm", permutations = 19)),
  with = list(mmd_associate, "age", list(permutations = 19)),
  covariates = list(mmd_associate, "age", list(with = "arm", permutations = 19)),
  weights = list(mmd_kmm, "age", weighted), outcome = list(mmd_kmm, "age", weighted)
)
for (keyword in names(pairings)) {
  column <- pairings[[keyword]][[2]]
  options <- pairings[[keyword]][[3]]
  run <- function(data, value, ...) {
    do.call(numbers_of, c(list(pairings[[keyword]][[1]], data, ...), options, setNames(list(value), keyword)))
  }
  kept <- c(features, intersect(unlist(options), names(whole)))
  table <- whole[sample(48), ]
  other <- whole[sample(48), ]
  reference <- run(table[c(kept, column)], column)
  stopifnot(
    identical(run(table[kept], named(other, column)), reference),
    identical(run(table[kept], other[column]), reference),
    identical(run(table[kept], table[[column]]), reference),
    identical(run(table[kept], column, sheet = other[column]), reference)
  )
}

values <- as.matrix(whole[features])
other <- whole[sample(48), ]
labels <- named(other, "arm")
expected <- mmd2(values, by = whole$arm)
file <- tempfile(fileext = ".csv")
write.csv(values, file)
stopifnot(
  all.equal(mmd2(file, by = labels), expected),
  mmd2(t(values), samples_in = "columns", by = labels) == expected,
  mmd2(data.frame(id = rownames(values), unname(values)), by = labels) == expected,
  all.equal(mmd2(unname(as.matrix(other[features])), sheet = other[c("arm", "age")], by = "arm"), expected),
  mmd2(values, by = setNames(labels, sub("^s7$", "z7", names(labels)))) ==
    mmd2(values[-8, ], by = whole$arm[-8]),
  grepl("are not those of", refusal(mmd2(values, by = setNames(labels, paste0(names(labels), "_x"))))),
  # The names that a look-up leaves behind are no ids.
  mmd2(values, by = c(a = "treated", b = "control")[whole$arm]) == expected
)

# A formula's variables follow the row names of their data, or its column of ids.
ss_of <- function(data) mmd_associate(values ~ arm + age, data, permutations = 0, seed = 1)$terms$ss
stopifnot(
  ss_of(other) == ss_of(whole),
  ss_of(data.frame(name = rownames(other), other, row.names = NULL)) == ss_of(whole),
  ss_of(`rownames<-`(whole, 2L * 1:48)) == ss_of(whole),
  grepl("are not those of", refusal(ss_of(`rownames<-`(other, paste0("t", rows)))))
)

# So they do where the left side is a frame or a file with a column of ids.
terms_ss <- function(...) do.call(mmd_associate, c(list(..., permutations = 0), quick))$terms$ss
with_column <- function(table, ids = rownames(table)) data.frame(sample = ids, table, row.names = NULL)
reference <- terms_ss(whole[c(features, "arm", "age")], with = c("arm", "age"), strata = whole$ward)
meta <- with_column(other[c("arm", "age", "ward")])
write.csv(with_column(values), file, row.names = FALSE)
for (left in list(with_column(values), file)) {
  stopifnot(all.equal(terms_ss(left ~ arm + age, meta, strata = meta$ward), reference))
  stopifnot(all.equal(terms_ss(left ~ arm + age, meta[48:1, ], strata = "ward", id = "sample"), reference))
}
keyed <- data.frame(eid = 5000 + 7 * rows, whole, row.names = NULL)
turned <- keyed[48:1, c("eid", "arm", "age", "ward")]
stopifnot(all.equal(terms_ss(keyed[c("eid", features)] ~ arm + age, turned, strata = "ward"), reference))

# Reordered row numbers beside automatic ones leave the pairing open.
plain <- `rownames<-`(whole, NULL)
sorted <- plain[order(plain$age), ]
stopifnot(
  grepl("reordered", refusal(terms_ss(plain[features] ~ arm, sorted))),
  grepl("reordered", refusal(mmd2(sorted[features], sheet = plain["arm"], by = "arm"))),
  all.equal(mmd2(sorted[features], by = sorted$arm), expected)
)

# The targets of limma's lists follow their ids, and such an object's own columns go before other variables.
list_of <- function(targets) structure(list(E = t(values), targets = targets), class = "EList")
dim.EList <- function(x) dim(x$E) # nolint: object_name_linter.
dimnames.EList <- function(x) dimnames(x$E) # nolint: object_name_linter.
.S3method("dim", "EList")
.S3method("dimnames", "EList")
arm <- rev(whole$arm)
age <- rows
for (targets in list(other[c("arm", "age", "ward")], meta)) {
  object <- list_of(targets)
  stopifnot(
    mmd2(object, by = "arm") == expected,
    all.equal(terms_ss(object ~ arm + I(age), strata = "ward"), reference),
    all.equal(terms_ss(object ~ arm + age, other[48:1, "arm", drop = FALSE], strata = "ward"), reference)
  )
}

# Scores go to the rows that a column of ids names.
explained <- function(...) do.call(mmd_explain, c(list(..., permutations = 19), quick))
scores <- with(explained(values, by = whole$arm)$witness, setNames(value, sample))
scored <- explained(with_column(whole[c(features, "arm")]), by = "arm")
by_place <- explained(unname(values), by = whole$arm)
stopifnot(
  mmd_annotate(scored, meta)$witness == scores[meta$sample],
  mmd_annotate(scored, other)$witness == scores[rownames(other)],
  mmd_annotate(scored, object)$targets$witness == scores[rownames(values)],
  mmd_annotate(by_place, `rownames<-`(whole, 2L * 1:48))$witness == scores[rownames(whole)],
  grepl("reordered", refusal(mmd_annotate(by_place, sorted)))
)

# Numbers and masks pick columns as they do between brackets.
without_u <- mmd2(values[, -1], by = whole$arm)
for (data in list(values, unname(values), whole[features])) {
  for (picked in list(list(ignore = 1), list(features = 2:3), list(features = -1), list(subset = 1:3 > 1))) {
    stopifnot(do.call(mmd2, c(list(data, by = whole$arm), picked)) == without_u)
  }
}
stopifnot(
  mmd2(whole[1:4], by = 4) == expected,
  grepl("does not fit the 3 columns", refusal(mmd2(values, by = whole$arm, features = c(1, 7157))))
)

tied <- function(...) mmd_associate(values[, 3], ..., permanova = TRUE, permutations = 0)$terms$correlation
stopifnot(all.equal(tied(with_data = values[48:1, ], with_ignore = 2:3), cor(values)[1, 3]^2))

if (requireNamespace("SingleCellExperiment", quietly = TRUE)) {
  cells_of <- function(arm, assays, order) {
    own <- values[whole$arm == arm, ]
    SingleCellExperiment::SingleCellExperiment(
      list(counts = 0 * t(own), logs = t(own))[assays],
      reducedDims = list(PCA = own[, order])
    )
  }
  x <- cells_of("a", c("logs", "counts"), 1:3)
  for (y in list(cells_of("b", c("counts", "logs"), 3:1), cells_of("b", "logs", 3:1))) {
    stopifnot(mmd2(x, y) == expected, mmd2(x, y, use = "PCA") == expected)
    stopifnot(mmd_test(x, y)$inputs$layer == "logs")
  }
  stopifnot(grepl("share no assay", refusal(mmd2(y, cells_of("a", "counts", 1:3)))))
  at <- function(...) do.call(mmd_kmm, c(list(...), quick))$weights_at
  stopifnot(at(x, y, at = y, use = "PCA") == at(x, y, at = y))

  cells <- SingleCellExperiment::cbind(x, cells_of("b", c("logs", "counts"), 1:3))
  cells$arm <- whole[colnames(cells), "arm"]
  scored <- mmd_explain(cells, by = "arm", permutations = 19)
  annotated <- mmd_annotate(scored, cells[, 48:1])
  stopifnot(annotated$witness == scored$witness$value[match(colnames(annotated), scored$witness$sample)])
} else {
  cat("skipped: SingleCellExperiment\n")
}
