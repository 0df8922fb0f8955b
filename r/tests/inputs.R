# Whatever holds the same numbers gives the answer of the formula.
library(mmdkit)

set.seed(1)
counts <- matrix(rpois(240, 1), 40, dimnames = list(paste0("s", 1:40), paste0("g", 1:6)))
arm <- rep(c("a", "b"), 20)
sheet <- data.frame(arm, age = 1:40, row.names = rownames(counts))

formula_of <- function(values) {
  k <- exp(-as.matrix(dist(values))^2 / 8) - diag(40)
  a <- arm == "a"
  (sum(k[a, a]) + sum(k[!a, !a])) / 380 - 2 * mean(k[a, !a])
}

expect_formula <- function(..., values = counts) {
  stopifnot(abs(mmd_test(..., bandwidth = 2, permutations = 0)$mmd2 - formula_of(values)) < 1e-14)
}

has <- function(package) requireNamespace(package, quietly = TRUE) || !is.null(cat("skipped:", package, "\n"))

expect_formula(counts, by = arm)
expect_formula(counts, by = setNames(arm, rownames(counts))[order(sin(1:40))])
expect_formula(counts + 0, by = factor(arm))
expect_formula(t(counts), by = arm, samples_in = "columns")
expect_formula(replace(counts, 45, NA), by = arm, missing = "zero", values = replace(counts, 45, 0))
stopifnot(mmd_associate(counts, with = factor(1:40 %% 12), permutations = 0)$terms$df == 11)
expect_formula(counts[arm == "a", ], counts[arm == "b", ])
expect_formula(list(one = counts[arm == "a", ], other = counts[arm == "b", ]))
expect_formula(data.frame(counts, arm), by = "arm")
gappy <- replace(counts, 45, NA)
expect_formula(data.frame(gappy, arm), by = "arm", missing = "zero", values = replace(counts, 45, 0))
expect_formula(data.frame(block = I(counts), arm = arm == "a"), by = "arm", groups = c(TRUE, FALSE))
expect_formula(counts, sheet = sheet[40:1, ], by = "arm")
expect_formula(unname(counts), sheet = data.frame(arm, age = 1:40), by = "arm")
expect_formula(counts, by = arm, features = c("g2", "g5"), values = counts[, c(2, 5)])
expect_formula(counts, by = arm, features = I("g2"), values = counts[, 2])
expect_formula(counts[, 1], by = as.Date("2020-01-01") + (arm == "b"), values = counts[, 1])
expect_formula(dist(counts), by = arm)
expect_formula(dist(counts), sheet = sheet, by = "arm")

# A column that gives the labels is no feature.
coded <- data.frame(counts, code = as.integer(arm == "a"))
stopifnot(mmd_test(coded, by = coded$code)$d == 6, mmd_test(coded, by = coded[["code"]])$d == 6)
stopifnot(mmd_test(data.frame(counts, sheet), by = "arm", where = list(age = 1:10))$m == 5)

if (has("Matrix")) {
  sparse <- Matrix::Matrix(counts, sparse = TRUE)
  for (form in c("CsparseMatrix", "RsparseMatrix", "TsparseMatrix", "denseMatrix")) {
    expect_formula(methods::as(sparse, form), by = arm)
  }
  expect_formula(sparse > 0, by = arm, values = counts > 0)
}
if (has("Biobase")) {
  expect_formula(Biobase::ExpressionSet(t(counts + 0), Biobase::AnnotatedDataFrame(sheet)), by = "arm")
}
if (has("SummarizedExperiment")) {
  assays <- list(counts = t(counts), twice = Matrix::Matrix(2 * t(counts), sparse = TRUE))
  experiment <- SummarizedExperiment::SummarizedExperiment(assays, colData = sheet)
  expect_formula(experiment, by = "arm")
  expect_formula(experiment, by = "arm", use = "twice", values = 2 * counts)
  SummarizedExperiment::rowData(experiment)$symbol <- LETTERS[1:6]
  sets <- list(early = c("A", "B"), late = c("E", "F", "Z"))
  found <- mmd_screen(experiment, by = "arm", sets = sets, map = "symbol", min_size = 2, bandwidth = 2)$tests
  stopifnot(abs(found$mmd2[found$set == "late"] - formula_of(counts[, 5:6])) < 1e-14)
}

typed <- data.frame(
  day = as.Date("2020-03-01") + c(NA, 1:29), time = as.POSIXct("2001-01-01", "UTC") + 4e4 * (1:30),
  code = factor(c(1, 2, NA)), dose = c(NA, 1:29)
)
columns <- as.data.frame(mmd_match(typed, typed, permutations = 0, quiet = TRUE), table = "attributes_a")
stopifnot(columns$type == c("date", "date", "category", "number"), columns$missing == c(1, 0, 10, 1))

# Pairs are a named vector too, and a table of sets may have been filtered.
coded <- data.frame(counts, age = 1:40 %% 4)
stopifnot(mmd_associate(coded, with = "age", type = c(age = "number"), linear = TRUE)$terms$df == 1)
sets <- data.frame(set = rep(c("p", "q", "r"), each = 2), gene = colnames(counts))
stopifnot(setequal(mmd_screen(counts, by = arm, sets = sets[-(1:2), ], min_size = 2)$tests$set, c("q", "r")))

# A list of vectors is features, unless it is ignored.
expect_formula(data.frame(arm, embedding = I(asplit(counts, 1))), by = "arm")
expect_formula(data.frame(counts, arm, tags = I(lapply(1:40 %% 3, seq_len))), by = "arm", ignore = "tags")

# bit64 keeps its integers in the bits of doubles, and is not loaded here.
as_integer64 <- function(low, high = 0L) {
  bytes <- writeBin(c(rbind(as.integer(low), high)), raw(), endian = "little")
  structure(readBin(bytes, 0, length(low), endian = "little"), class = "integer64")
}
expect_formula(list2DF(lapply(as.data.frame(counts), as_integer64)), by = arm)
expect_formula(`dim<-`(as_integer64(counts), dim(counts)), by = arm)
stopifnot(mmd_test(counts, by = arm, subject = as_integer64(0:39 %% 20, 268435456L))$units == 10)

if (has("limma")) {
  expect_formula(methods::new("EList", list(E = t(counts), targets = sheet)), by = "arm")
}
if (has("phyloseq")) {
  for (table in list(phyloseq::otu_table(counts, FALSE), phyloseq::otu_table(t(counts), TRUE))) {
    expect_formula(phyloseq::phyloseq(table, phyloseq::sample_data(sheet[40:1, ])), by = "arm")
    expect_formula(table, sheet = phyloseq::sample_data(sheet[40:1, ]), by = "arm")
  }
}
if (requireNamespace("nanoparquet", quietly = TRUE)) {
  file <- tempfile(fileext = ".parquet")
  nanoparquet::write_parquet(data.frame(counts, arm), file)
  expect_formula(file, by = "arm")
}
