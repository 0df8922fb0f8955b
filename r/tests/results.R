# Results behave as R's own do, and so do errors, warnings and interrupts.
library(mmdkit)

x <- as.matrix(iris[51:100, 1:4])
y <- as.matrix(iris[101:150, 1:4])
result <- mmd_test(x, y, permutations = 99)
as_htest <- capture.output(print(structure(result, class = "htest")))
stopifnot(
  inherits(result, "htest"), result$p.value == 0.01, result$p_value == 0.01, "data:  x and y" %in% as_htest,
  any(grepl("p-value = 0.01", as_htest)), any(grepl("p = 0.01", capture.output(result))),
  nrow(as.data.frame(result)) == 1, length(mmd_arrays(result)$null) == 99
)

pairs <- unserialize(serialize(mmd_compare(iris, by = "Species", permutations = 99), NULL))
stopifnot(
  is.data.frame(pairs$comparisons), pairs$comparisons$reject, nrow(as.data.frame(pairs)) == 3,
  dim(mmd_arrays(pairs)$null) == c(3, 99), any(grepl("^comparisons \\(3 x", capture.output(summary(pairs))))
)

# Every figure is drawn, with its words.
file <- tempfile()
pdf(file, compress = FALSE, useKerning = FALSE)
for (drawn in list(result, pairs, mmd_match(x, y, quiet = TRUE))) suppressWarnings(plot(drawn, plot(drawn)))
invisible(dev.off())
stopifnot(any(grepl("(versicolor) Tj", readLines(file, warn = FALSE), fixed = TRUE, useBytes = TRUE)))

expect_failure <- function(call, status, words) {
  error <- tryCatch(call, mmdkit_error = identity)
  stopifnot(identical(error$status, status), grepl(words, conditionMessage(error), fixed = TRUE))
}
expect_failure(mmd_test(x, y, permutation = 9), 2L, "did you mean permutations =?")
expect_failure(mmd_test(iris, by = "Species"), 2L, "groups =")
expect_failure(mmd_test(replace(x, 1, NA), y), 3L, "missing = \"")
expect_failure(mmd_test(x, sum), 2L, "no input")
expect_failure(mmd_test("no such file.csv", y), 3L, "cannot open")
expect_failure(mmd_test(x, y, fail_on_difference = TRUE), 6L, "differ")

warned <- tryCatch(mmd_test(x, y, permutations = 9), mmdkit_warning = conditionMessage)
stopifnot(grepl("give permutations = 19", warned))

# The interrupt is sent once the call reports its progress.
big <- matrix(rnorm(450000), ncol = 3)
interrupt <- function(progress) tools::pskill(Sys.getpid(), tools::SIGINT)
long_call <- function() withCallingHandlers(mmd_test(big, big + 1, threads = 1), message = interrupt)
stopifnot(identical(tryCatch(long_call(), interrupt = function(condition) "stopped"), "stopped"))

on_threads <- function(i) mmd_test(big[1:500, ], y[, 1:3], threads = 2)$mmd2
stopifnot(on_threads(0) == unlist(parallel::mclapply(1:2, on_threads, mc.cores = 2)))

# The witness goes back to each sample's own row, with ids and without.
unnamed <- data.frame(iris[51:150, 1:4], kind = rep(c("a", "b"), 50), row.names = NULL)
named <- `rownames<-`(unnamed, paste0("c", 1:100))
scored <- mmd_explain(named, by = "kind", permutations = 19)
expected <- scored$witness$value[match(rownames(named), scored$witness$sample)]
by_place <- mmd_explain(unnamed, by = "kind", permutations = 19)
stopifnot(
  mmd_annotate(scored, named[100:1, ])$witness == rev(expected),
  mmd_annotate(by_place, unnamed)$witness == expected,
  mmd_annotate(by_place, unnamed[100:1, ], key = "score")$score == rev(expected)
)
if (requireNamespace("SummarizedExperiment", quietly = TRUE)) {
  cells <- SummarizedExperiment::SummarizedExperiment(t(as.matrix(named[100:1, 1:4])))
  stopifnot(mmd_annotate(scored, cells)$witness == rev(expected))
}

# set.seed() decides the draws, unless a seed is given.
null_after <- function(state, ...) {
  set.seed(state)
  mmd_arrays(mmd_test(x, y, permutations = 19, ...))$null
}
stopifnot(
  identical(null_after(1), null_after(1)), !identical(null_after(1), null_after(2)),
  identical(null_after(1, seed = 5), null_after(2, seed = 5))
)
folder <- tempfile()
first <- mmd_test(x, y, permutations = 9, out = folder, quiet = TRUE)
resumed <- mmd_test(x, y, permutations = 9, out = folder, resume = TRUE, quiet = TRUE)
stopifnot(resumed$options$seed == first$options$seed)
page <- readLines(file.path(folder, "report.html"))
stopifnot(any(grepl("permutations = 19", page)), !any(grepl(" --[a-z]", page)))

fit <- mmd_kmm(x, x + 0.1)
stopifnot(abs(mmd_kmm(x, x + 0.1, at = x[1:5, ], fitted = fit)$weights_at - fit$weights[1:5]) < 0.02)

# A worker reads an HDF5 file, with no program on the path but the system's, and a damaged one is an error.
Sys.setenv(PATH = "/usr/bin:/bin")
file <- tempfile(fileext = ".h5")
invisible(mmd_convert(named, file, quiet = TRUE))
stopifnot(mmd_test(file, by = "kind", seed = 1)$p_value == mmd_test(named, by = "kind", seed = 1)$p_value)
writeBin(readBin(file, "raw", 2000), file)
expect_failure(mmd_test(file, by = "kind"), 3L, "truncated")

# mmd_apply undoes an export's names, units and codes.
table_of <- function() {
  data.frame(
    kg = round(rnorm(400, 75, 9), 1), sex = factor(sample(c("Male", "Female"), 400, TRUE)),
    day = as.Date("2020-01-01") + sample(900, 400, TRUE)
  )
}
set.seed(1)
old <- table_of()
truth <- table_of()
export <- data.frame(s = substr(truth$sex, 1, 1), date = truth$day, grams = truth$kg * 1000)
stopifnot(all.equal(mmd_apply(old, export), truth))
