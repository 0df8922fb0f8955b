# An argument's value as the library's settings, each of which is text or data.

# These options list some of the first input's columns.
selections <- c("features", "subset", "ignore", "categorical")

# The column that an expression such as frame$class takes its labels from, so that it is no feature.
title_of <- function(expression) {
  picks <- is.call(expression) && deparse1(expression[[1]]) %in% c("$", "[[", "[")
  last <- if (picks) as.list(expression)[length(expression)]
  is_name <- picks && (is.character(last[[1]]) || identical(expression[[1]], quote(`$`)))
  if (is_name) as.character(last[[1]]) else ""
}

# Data that need no further conversion.
converted <- function(data) structure(data, class = "mmdkit_data")

# A vector, whose names are its ids. A name of a list comes once with each value that it holds.
vector_data <- function(values, title = "", ids = names(values)) {
  if (is_plain_list(values)) {
    return(vector_data(texts_of(values), title, if (!is.null(ids)) rep(ids, lengths(values))))
  }
  converted(list(columns = list(column_of(title, values)), samples = texts_of(ids)))
}

table_data <- function(value, title) {
  if (inherits(value, "mmdkit_data")) return(value)
  if (length(dim(value)) < 2) return(vector_data(value, title))
  if (!is.matrix(value)) return(data_of(value, described = colnames(value)))
  titles <- if (is.null(colnames(value))) character(ncol(value)) else colnames(value)
  columns <- lapply(seq_len(ncol(value)), function(j) column_of(titles[j], value[, j]))
  list(columns = columns, samples = texts_of(rownames(value)))
}

# Whether numbers or truth values pick columns, as they would between R's brackets, and are no labels.
picks_columns <- function(keyword, value, first) {
  if (is.object(value) && !inherits(value, "AsIs") || !is.null(dim(value))) return(FALSE)
  if (keyword %in% selections) return(is.numeric(value) || is.logical(value))
  is_few <- keyword %in% c("strata", "with", "covariates", "show") && length(value) < first$rows
  if (!is.numeric(value)) return(FALSE)
  length(value) == 1 || is_few && !anyDuplicated(value) && all(value %in% seq_along(first$names))
}

picked_columns <- function(keyword, value, names) {
  if (is.logical(value) && !is.null(names(value))) return(names(which(value)))
  if (is.null(names)) misuse("%s = counts columns only in data in memory; give their names as text", keyword)
  fits <- if (is.logical(value)) length(value) == length(names) else all(abs(value) %in% seq_along(names))
  if (fits) return(names[if (is.logical(value)) which(value) else value])
  misuse("%s = does not fit the %d columns of the first input; give names as text", keyword, length(names))
}

# What positions in an option refer to. The library counts columns without names from 0.
shape_of <- function(data) {
  if (is.null(data$matrix)) {
    names <- unlist(lapply(data$columns, `[[`, "name"))
    return(list(rows = if (is.null(data)) 0 else length(data$columns[1][[1]]$values), names = names))
  }
  shape <- data$matrix$shape
  is_named <- length(data$features) > 0
  names <- if (is_named) data$features else sprintf("%d", seq_len(shape[2]) - 1L)
  list(rows = shape[1], names = names, is_unnamed = !is_named)
}

# Whether a value is several of the option's, each of which is converted by itself.
is_several <- function(keyword, value, names_columns) {
  if (keyword == "sheet" && is_paths(value)) return(length(value) > 1 && is.null(names(value)))
  is_plain_list(value) && (keyword == "sheet" || names_columns && any(lengths(value) > 1))
}

settings_of <- function(keyword, value, kinds, title) {
  setting <- function(...) list(list(keyword = keyword, ...))
  takes_data <- keyword %in% kinds$data
  if (is.null(value)) return(list())
  if (inherits(value, "formula")) misuse("%s = takes the names of columns, and not a formula", keyword)
  if (is_several(keyword, value, keyword %in% kinds$columns)) {
    titles <- if (is.null(names(value))) "" else names(value)
    return(joined(Map(settings_of, keyword, value, list(kinds), titles)))
  }
  if (takes_data && is_parquet(value)) return(setting(data = data_of(value)))
  is_pair <- keyword %in% kinds$pairs && !is.null(names(value))
  if (length(value) != 1 || !is.atomic(value) || inherits(value, "AsIs") || is_pair) {
    return(setting(data = table_data(value, title)))
  }
  text <- texts_of(value)
  setting(text = if (startsWith(text, "~/")) path.expand(text) else text)
}
