# Writes the witness of mmd_explain() back to the caller's table of samples.

scored_rows <- function(x, group) {
  packed_report(x)
  rows <- x[["witness"]]
  if (is.null(rows)) misuse("the result of mmd_%s() has no scores; those come from mmd_explain()", x$command)
  groups <- toString(dQuote(unlist(x$groups), FALSE))
  if (!is.null(group)) {
    if (!texts_of(group) %in% x$groups) misuse("there is no group \"%s\"; choose from %s", group, groups)
    rows <- rows[rows$group == texts_of(group), ]
  }
  if (anyDuplicated(rows$sample)) {
    misuse(paste(
      "several samples have one id; if the groups were two inputs, annotate each with group = one of %s,",
      "and otherwise give the samples distinct names"
    ), groups)
  }
  rows
}

# The names of the samples, or the column that has more of the known ids. The library numbers samples without
# names from 0, where R numbers a frame's rows from 1.
ids_of <- function(names, columns, count, known, are_named) {
  if (!are_named) {
    is_numbered <- length(names) > 0 && all(grepl("^[0-9]+$", names))
    return(sprintf("%d", (if (is_numbered) as.integer(names) else seq_len(count)) - 1L))
  }
  plain <- Filter(function(x) is.atomic(x) && is.null(dim(x)), as.list(columns))
  candidates <- lapply(c(list(names), plain), texts_of)
  candidates[[which.max(vapply(candidates, function(ids) sum(known %in% ids), 0))]]
}

mmd_annotate <- function(x, target, key = "witness", group = NULL) {
  rows <- scored_rows(x, group)
  are_named <- !isFALSE(x$named_samples)
  ids <- if (inherits(target, "SummarizedExperiment")) {
    ids_of(colnames(target), SummarizedExperiment::colData(target), ncol(target), rows$sample, are_named)
  } else if (inherits(target, "eSet")) {
    ids_of(Biobase::sampleNames(target), Biobase::pData(target), ncol(target), rows$sample, are_named)
  } else if (is.data.frame(target)) {
    ids_of(if (.row_names_info(target) > 0) rownames(target), target, nrow(target), rows$sample, are_named)
  } else {
    misuse("a %s has no table of samples; give an experiment or a data frame", class(target)[1])
  }
  places <- match(ids, rows$sample)
  if (all(is.na(places))) {
    examples <- toString(utils::head(rows$sample, 3))
    fail(sprintf("none of the result's samples, such as %s, is among the ids", examples))
  }
  if (anyDuplicated(places, incomparables = NA)) {
    fail("several rows have the id of one sample; give the rows distinct names")
  }
  for (name in c("value", "p_value", "p_adjusted")) {
    target[[if (name == "value") key else paste0(key, "_", name)]] <- as.double(rows[[name]][places])
  }
  target
}
