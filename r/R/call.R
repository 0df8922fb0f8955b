# Runs a command for its function in commands.R, which `configure` writes.

# The column that an expression such as frame$class takes its labels from, so that it is no feature.
title_of <- function(expression) {
  picks <- is.call(expression) && deparse1(expression[[1]]) %in% c("$", "[[", "[")
  last <- if (picks) as.list(expression)[length(expression)]
  is_name <- picks && (is.character(last[[1]]) || identical(expression[[1]], quote(`$`)))
  if (is_name) as.character(last[[1]]) else ""
}

# A key that holds several values comes once with each.
pairs_of <- function(named) data.frame(key = rep(names(named), lengths(named)), value = texts_of(named))

is_text <- function(value) is.character(value) || is.factor(value)

# The data of an option that names a file, and is given its content.
data_settings <- function(keyword, value) {
  if (is_plain_list(value) && (is.null(names(value)) || any(vapply(value, is.data.frame, NA)))) {
    return(joined(lapply(value, settings_of, keyword = keyword, takes_data = TRUE, title = "")))
  }
  list(list(keyword = keyword, data = data_of(if (is_plain_list(value)) pairs_of(value) else value)))
}

settings_of <- function(keyword, value, takes_data, title) {
  setting <- function(...) list(list(keyword = keyword, ...))
  if (is.null(value)) return(list())
  if (takes_data && !is_text(value)) return(data_settings(keyword, value))
  if (is.data.frame(value) && ncol(value) != 1) {
    misuse("%s = takes a value or a vector, and not a table; give a table as sheet =", keyword)
  }
  if (is.data.frame(value)) return(setting(items = texts_of(value[[1]]), title = names(value)))
  texts <- texts_of(value)
  if (is_plain_list(value) && !is.null(names(value))) {
    setting(items = do.call(paste, c(pairs_of(value), sep = "=")), title = "")
  } else if (length(texts) != 1 || inherits(value, "AsIs") || is.list(value)) {
    setting(items = texts, title = title)
  } else {
    setting(text = if (startsWith(texts, "~/")) path.expand(texts) else texts)
  }
}

# A factor goes as a table, so that numbered levels stay categories.
term_settings <- function(keyword, value, takes_data, title) {
  if (inherits(value, "formula")) misuse("%s = takes the names of columns, and not a formula", keyword)
  if (!is.factor(value)) return(settings_of(keyword, value, takes_data, title))
  data_settings(keyword, `names<-`(data.frame(unname(value)), if (nzchar(title)) title else "labels"))
}

# Labels whose names hold all the ids of the samples are matched by them.
in_order_of <- function(ids, value) {
  is_matched <- is.atomic(value) && length(ids) && !anyDuplicated(names(value)) && all(ids %in% names(value))
  if (is_matched) value[ids] else value
}

# `frame` is that of the command's function.
run_command <- function(command, data_keywords, frame, call) {
  dots <- eval(quote(list(...)), frame)
  is_named <- seq_along(dots) %in% which(nzchar(names(dots)))
  given <- setdiff(intersect(names(call), ls(frame)), c("use", "quiet"))
  inputs <- c(unname(mget(intersect(c("x", "y"), given), frame)), dots[!is_named])
  inputs <- Filter(Negate(is.null), inputs)
  options <- c(mget(setdiff(given, c("x", "y")), frame), dots[is_named])
  if (command == "associate") list2env(associate_arguments(inputs, options), environment())
  if (any(vapply(inputs, inherits, NA, "dist"))) options$distance <- "precomputed"
  inputs <- named_inputs(inputs, frame$use)
  ids <- if (length(inputs) == 1) inputs[[1]]$data$samples
  settings <- lapply(names(options), function(keyword) {
    value <- in_order_of(ids, options[[keyword]])
    convert <- if (keyword %in% c("with", "covariates")) term_settings else settings_of
    convert(keyword, value, keyword %in% data_keywords, title_of(call[[keyword]]))
  })
  answer <- .Call(c_run_command, command, inputs, joined(settings), listener(frame$quiet))
  result <- new_result(checked(answer), call)
  if (answer$status %in% c(difference_found, bad_input)) {
    fail(trimws(answer$summary), answer$status, result = result)
  }
  result
}
