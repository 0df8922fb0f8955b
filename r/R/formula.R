# mmd_associate as vegan's adonis2 is called: with a formula, `data`, and vegan's names for distances.

# What each of vegan's distances is in the library's options, where the names differ.
vegan_distances <- list(
  bray = list(distance = "bray-curtis"),
  chord = list(distance = "cosine"),
  hellinger = list(distance = "euclidean", transform = "hellinger"),
  aitchison = list(distance = "euclidean", transform = "clr")
)

# `prefix` is "" for the first table, and "with_" for the second.
with_own_distance <- function(options, prefix) {
  key <- function(name) paste0(prefix, name)
  name <- options[[key("distance")]]
  own <- if (is.character(name) && length(name) == 1) vegan_distances[[name]]
  if (is.null(own)) return(options)
  options[[key("distance")]] <- own$distance
  options[[key("transform")]] <- c(options[[key("transform")]], own$transform)
  options
}

# A variable of a formula is a column of the sheet, whose name is quoted since it may be like log(depth).
variable_name <- function(expression) gsub("`", "", deparse1(expression), fixed = TRUE)

# The terms of a formula's right side, and the expressions of their variables.
terms_of <- function(formula, data) {
  described <- stats::terms(formula, specials = "Condition", data = data)
  if (!attr(described, "intercept") || !is.null(attr(described, "offset"))) {
    misuse("the formula must keep its intercept, and have no offset")
  }
  variables <- as.list(attr(described, "variables"))[-1]
  factors <- attr(described, "factors")
  members <- lapply(seq_along(attr(described, "term.labels")), function(term) which(factors[, term] > 0))
  conditions <- attr(described, "specials")$Condition
  plain <- Filter(function(places) !any(places %in% conditions), members)
  if (any(lengths(setdiff(members, plain)) > 1)) misuse("Condition() cannot be part of an interaction")
  quoted <- sprintf("`%s`", vapply(variables, variable_name, ""))
  found <- list(
    terms = vapply(plain, function(places) paste(quoted[places], collapse = ":"), ""),
    variables = variables[sort(unique(unlist(plain)))]
  )
  for (condition in variables[conditions]) {
    given <- terms_of(stats::as.formula(call("~", condition[[2]])), data)
    found$covariates <- c(found$covariates, given$terms)
    found$variables <- c(found$variables, given$variables)
  }
  found
}

# The columns as a sheet that has all that may identify the rows of `data`, for the library to choose from.
sheet_of <- function(columns, data, response) {
  ids <- id_columns(data)
  sheet <- c(ids[setdiff(names(ids), names(columns))], columns)
  samples <- samples_of(response)
  names <- if (is.null(samples)) c(attr(response, "Labels"), rownames(response)) else samples$names
  # The row numbers that a subset keeps say nothing about samples that are named in words.
  are_leftovers <- is.integer(attr(data, "row.names")) && length(names) && !any(grepl("^[0-9]+$", names))
  rows <- if (are_leftovers) .set_row_names(nrow(data)) else .row_names_info(data, 0L)
  structure(sheet, class = "data.frame", row.names = rows)
}

values_of <- function(variable, data, environment) {
  values <- eval(variable, data, environment)
  if (NCOL(values) > 1) misuse("%s has several columns; give each as a term", variable_name(variable))
  if (is.character(values)) factor(values) else if (is.matrix(values)) values[, 1] else values
}

# The input and the options that a formula and its `data` stand for.
from_formula <- function(formula, data, options) {
  if (length(formula) != 3) misuse("the formula needs the data on its left, as in counts ~ site")
  if (!is.null(options[["with"]])) misuse("give the terms in the formula or as with =, and not both")
  if (!is.null(data)) data <- as.data.frame(plain_frame(data), optional = TRUE)
  response <- eval(formula[[2]], data, environment(formula))
  own <- samples_of(response)$columns
  model <- terms_of(formula[-2], if (is.null(data) && !is.data.frame(response)) own else data)
  # Like the variables, these may name columns of `data` or hold a value for each of its rows.
  designs <- intersect(c("covariates", "strata", "subject"), names(options))
  named <- intersect(unlist(Filter(is.character, options[designs])), names(data))
  variables <- c(model$variables, lapply(named, as.name))
  names(variables) <- vapply(variables, variable_name, "")
  variables <- variables[!duplicated(names(variables))]
  # A name is looked up in `data`, then among the response's own columns, and last where the formula was made.
  is_own <- vapply(variables, function(variable) {
    found <- setdiff(intersect(all.vars(variable), names(own)), names(data))
    if (length(found) && any(all.vars(variable) %in% names(data))) {
      misuse("%s has columns of both tables; add %s to data =", variable_name(variable), found[1])
    }
    length(found) > 0
  }, NA)
  sheet <- Map(values_of, variables, ifelse(is_own, list(own), list(data)), list(environment(formula)))
  numbers <- names(Filter(is.numeric, sheet[vapply(model$variables, variable_name, "")]))
  fits_data <- function(x) is.atomic(x) && is.null(names(x)) && identical(length(x), nrow(data))
  follows <- !is_own & vapply(sheet, fits_data, NA)
  sheets <- unname(Map(vector_data, sheet[!follows], names(sheet)[!follows]))
  sheet <- sheet[follows]
  for (key in names(Filter(fits_data, options[designs]))) {
    name <- utils::tail(make.unique(c(names(variables), key)), 1)
    sheet[[name]] <- options[[key]]
    options[[key]] <- name
  }
  if (length(sheet)) sheets <- c(list(sheet_of(sheet, data, response)), sheets)
  given <- options[["sheet"]]
  if (!is.null(given) && !is_plain_list(given)) given <- list(given)
  if (length(sheets)) options$sheet <- c(given, sheets)
  if (length(model$terms)) options$with <- I(model$terms)
  if (length(model$covariates)) options$covariates <- I(c(model$covariates, options[["covariates"]]))
  # As in any formula of R, numbers stay numbers however few their values.
  types <- c(sprintf("%s=number", unique(numbers)), type_settings(options[["type"]]))
  if (length(types)) options$type <- I(types)
  list(inputs = list(response), options = options)
}

type_settings <- function(type) if (is.null(names(type))) unlist(type) else paste0(names(type), "=", type)

# Returns the inputs and the options in the library's terms.
associate_arguments <- function(inputs, options) {
  take <- function(name) {
    value <- options[[name]]
    options[[name]] <<- NULL
    value
  }
  if (length(inputs) && inherits(inputs[[1]], "formula")) {
    method <- take("method")
    if (!is.null(method)) options$distance <- method
    by <- take("by")
    if (!is.null(by)) options$order <- c(terms = "sequential", margin = "marginal")[by]
    if (anyNA(options[["order"]])) misuse("by = takes \"terms\" or \"margin\"")
    data <- if (length(inputs) > 1) inputs[[2]] else take("data")
    arguments <- from_formula(inputs[[1]], data, options)
    inputs <- arguments$inputs
    options <- arguments$options
  }
  if (inherits(options[["with_data"]], "dist")) options$with_distance <- "precomputed"
  list(inputs = inputs, options = with_own_distance(with_own_distance(options, ""), "with_"))
}
