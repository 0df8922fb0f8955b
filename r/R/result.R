# What a command returns: a list of the result's keys. The whole report stays beside it, packed.

new_result <- function(answer, call) {
  result <- answer$fields
  is_test <- identical(result$command, "test") && is.null(result$dry_run)
  if (is_test) result <- as_htest(result, call)
  result$status <- answer$status
  class(result) <- c("mmdkit_result", if (is_test) "htest")
  structure(result, summary = answer$summary, packed = answer$packed)
}

as_htest <- function(result, call) {
  is_mmd <- result$options$method == "mmd"
  inputs <- Filter(is.language, as.list(call)[c("x", "y")])
  result$p.value <- result$p_value
  result$estimate <- c(difference = result$difference, share = result$share)
  result$parameter <- c(permutations = result$permutations)
  result$alternative <- "the distributions differ"
  names <- if (length(inputs)) vapply(inputs, deparse1, "") else result$inputs$name
  result$data.name <- paste(names, collapse = " and ")
  if (is_mmd) result$method <- sprintf("MMD two-sample test, %s kernel", result$kernel$name)
  if (!is.null(result$statistic)) names(result$statistic) <- if (is_mmd) "MMD^2" else "statistic"
  result
}

packed_report <- function(x) {
  if (!is.raw(attr(x, "packed"))) misuse("this is no result of an mmd_ function")
  attr(x, "packed")
}

parts_of <- function(x) checked(.Call(c_report_parts, packed_report(x)))

mmd_tables <- function(x) parts_of(x)$tables

mmd_arrays <- function(x) {
  lapply(parts_of(x)$arrays, function(stored) {
    values <- as.double(stored$values)
    if (length(stored$shape) < 2) values else aperm(array(values, rev(stored$shape)))
  })
}

mmd_save <- function(x, folder, force = FALSE) {
  checked(.Call(c_save_folder, packed_report(x), path.expand(folder), isTRUE(force), listener()))
  invisible(folder)
}

print.mmdkit_result <- function(x, ...) {
  cat(attr(x, "summary"))
  invisible(x)
}

summary.mmdkit_result <- function(object, ...) {
  parts <- list(text = attr(object, "summary"), warnings = object$warnings, tables = mmd_tables(object))
  structure(parts, class = "summary.mmdkit_result")
}

print.summary.mmdkit_result <- function(x, rows = 6, ...) {
  cat(x$text, sprintf("Warning: %s\n", x$warnings), sep = "")
  for (name in names(x$tables)) {
    cat(sprintf("\n%s (%d x %d):\n", name, nrow(x$tables[[name]]), ncol(x$tables[[name]])))
    print(utils::head(x$tables[[name]], c(rows, 16)), ...)
  }
  invisible(x)
}

as.data.frame.mmdkit_result <- function(x, row.names = NULL, optional = FALSE, table = NULL, ...) { # nolint
  tables <- mmd_tables(x)
  if (is.null(table)) {
    # A table that is also a key is the command's main one. A single test has none, and is one row.
    main <- setdiff(names(tables), "views")
    table <- c(intersect(names(x), main), main)[1]
    is_single <- function(key) is.atomic(key) && length(key) == 1
    if (!length(main)) return(as.data.frame(Filter(is_single, unclass(x))))
  }
  if (!isTRUE(table %in% names(tables))) misuse("the tables are %s", toString(names(tables)))
  as.data.frame(tables[[table]], row.names = row.names)
}
