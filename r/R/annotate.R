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

# The ids of the samples in a result that knows them only by their positions, which the library counts from 0.
# The row numbers that a part of a data frame keeps are its positions in that frame.
positions_of <- function(x, samples) {
  rows <- seq_len(samples$count)
  if (isTRUE(attr(x, "from_frames")) && length(samples$names) && all(grepl("^[0-9]+$", samples$names))) {
    rows <- as.integer(samples$names)
  } else if (!samples$count %in% x$inputs$samples || are_reordered(samples$names)) {
    fail(paste(
      "the result's samples have no ids, so they go by position, but these rows are reordered or not as",
      "many; give mmd_explain() the ids, or annotate all its rows in their order, with rownames() set to NULL"
    ))
  }
  sprintf("%d", rows - 1L)
}

# The names of the samples, or the column that has more of the known ids.
ids_of <- function(x, samples, known) {
  if (isFALSE(x$named_samples)) return(positions_of(x, samples))
  names <- samples$names
  is_numbered <- any(x$inputs$numbered, na.rm = TRUE)
  if (is_numbered && is.null(names)) names <- seq_len(samples$count)
  columns <- Filter(function(column) is.null(dim(column)), samples$columns)
  # Row numbers must not pass for ids that happen to be numbers.
  are_bare <- !is_numbered && all(grepl("^[0-9]+$", names))
  candidates <- lapply(if (are_bare) c(columns, list(names)) else c(list(names), columns), texts_of)
  candidates[[which.max(vapply(candidates, function(ids) sum(known %in% ids), 0))]]
}

with_columns <- function(target, samples, columns) {
  element <- table_element(target)
  if (is.null(element) && !inherits(target, "phyloseq")) {
    for (name in names(columns)) target[[name]] <- columns[[name]]
    return(target)
  }
  columns <- utils::modifyList(samples$columns, columns)
  table <- data.frame(columns, row.names = samples$names, check.names = FALSE)
  if (is.null(element)) return(phyloseq::`sample_data<-`(target, value = phyloseq::sample_data(table)))
  target[[element]] <- table
  target
}

mmd_annotate <- function(x, target, key = "witness", group = NULL) {
  rows <- scored_rows(x, group)
  samples <- samples_of(target)
  if (is.null(samples)) {
    misuse("a %s has no table of samples; give an experiment or a data frame", class(target)[1])
  }
  ids <- ids_of(x, samples, rows$sample)
  places <- match(ids, rows$sample)
  if (all(is.na(places))) {
    examples <- toString(utils::head(rows$sample, 3))
    fail(sprintf("none of the result's samples, such as %s, is among the ids", examples))
  }
  if (anyDuplicated(places, incomparables = NA)) {
    fail("several rows have the id of one sample; give the rows distinct names")
  }
  scores <- lapply(rows[places, c("value", "p_value", "p_adjusted")], as.double)
  with_columns(target, samples, stats::setNames(scores, paste0(key, c("", "_p_value", "_p_adjusted"))))
}
