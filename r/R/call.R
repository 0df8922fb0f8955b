# Runs a command for its function in commands.R, which `configure` writes.

# Once R's generator has a state, a seed that is not given is drawn from it, so that set.seed() decides it. A
# run that is resumed, or that takes an earlier fit, keeps the seed that it had.
drawn_seed <- function(options) {
  is_resumed <- isTRUE(options[["resume"]]) && length(list.files(as.character(options[["out"]]))) > 0
  is_new <- !is_resumed && is.null(options[["fitted"]])
  if (is_new && exists(".Random.seed", globalenv())) sample.int(.Machine$integer.max, 1)
}

# The inputs, and the options that are inputs too, as the library's data.
with_data_converted <- function(inputs, options, use, described) {
  convert <- function(x, use) if (!is.null(x) && (!is_paths(x) || is_parquet(x))) data_of(x, use, described)
  values <- c(lapply(inputs, `[[`, "value"), list(options[["at"]]))
  if (!is.null(use) && !any(vapply(values, has_layers, NA))) {
    misuse("use = picks an assay of a Bioconductor object; in a file, name it as FILE:/path")
  }
  if (!is.null(options[["with_use"]]) && !has_layers(options[["with_data"]])) {
    misuse("with_use = picks an assay of a Bioconductor object that is given as with_data =")
  }
  assay <- common_assay(values, use)
  layer_of <- function(x) if (inherits(x, "SummarizedExperiment")) assay else use
  for (i in seq_along(inputs)) inputs[[i]]$data <- convert(values[[i]], layer_of(values[[i]]))
  further <- list(
    at = convert(options[["at"]], layer_of(options[["at"]])),
    with_data = convert(options[["with_data"]], options[["with_use"]])
  )
  further <- lapply(Filter(Negate(is.null), further), converted)
  options[names(further)] <- further
  options$with_use <- NULL
  list(inputs = inputs, options = options)
}

# The options, with the names of the columns that they pick by position or by a mask. `first` and `second`
# are the shapes of the two tables; the options of one that is NULL stay as they are.
with_column_names <- function(options, kinds, first, second) {
  for (keyword in intersect(names(options), c(kinds$columns, kinds$data))) {
    role <- sub("^with_", "", keyword)
    table <- if (role == keyword) first else second
    is_other_file <- keyword %in% kinds$data && !role %in% selections
    if (is.null(table) || is_other_file || !picks_columns(role, options[[keyword]], table)) next
    options[[keyword]] <- I(picked_columns(keyword, options[[keyword]], table$names))
  }
  if (isTRUE(first$is_unnamed) && is_plain_list(options[["sets"]])) {
    options$sets <- lapply(options$sets, function(set) if (is.numeric(set)) set - 1 else set)
  }
  options
}

# `kinds` lists the keywords that take data, that name columns, and that take pairs. `frame` is that of the
# command's function.
run_command <- function(command, kinds, frame, call) {
  dots <- eval(quote(list(...)), frame)
  is_named <- seq_along(dots) %in% which(nzchar(names(dots)))
  given <- setdiff(intersect(as.character(names(call)), ls(frame)), c("use", "quiet"))
  inputs <- c(unname(mget(intersect(c("x", "y"), given), frame)), dots[!is_named])
  inputs <- Filter(Negate(is.null), inputs)
  options <- c(mget(setdiff(given, c("x", "y")), frame), dots[is_named])
  if (command == "associate") list2env(associate_arguments(inputs, options), environment())
  if (any(vapply(inputs, inherits, NA, "dist"))) options$distance <- "precomputed"
  if (is.null(options[["seed"]])) options$seed <- drawn_seed(options)
  if (inherits(options[["fitted"]], "mmdkit_result")) {
    folder <- mmd_save(options$fitted, tempfile())
    on.exit(unlink(folder, recursive = TRUE))
    options[c("fitted", "seed")] <- list(file.path(folder, "result.json"), options$fitted$options$seed)
  }
  inputs <- named_inputs(inputs)
  if (command %in% c("convert", "generate") && is_parquet(rev(inputs)[1][[1]]$value)) {
    misuse("mmdkit writes no Parquet; name a file that ends in .h5")
  }
  are_frames <- vapply(inputs, function(input) is.data.frame(input$value), NA)
  pairing <- intersect(names(options), c(kinds$columns, "sheet", "with_data"))
  if (identical(are_frames, TRUE)) refuse_doubtful_order(inputs[[1]]$value, options[pairing])
  # Positions in a data frame count its own columns, before any of them is unfolded into several.
  own_shape <- function(x) if (is.data.frame(x)) list(rows = nrow(x), names = names(x))
  options <- with_column_names(options, kinds, own_shape(inputs[1][[1]]$value), own_shape(options$with_data))
  described <- unlist(Filter(is.character, options[setdiff(kinds$columns, c("categorical", "column"))]))
  list2env(with_data_converted(inputs, options, frame$use, described), environment())
  second <- if (is.list(options$with_data)) options$with_data
  options <- with_column_names(options, kinds, shape_of(inputs[1][[1]]$data), shape_of(second))
  titles <- lapply(names(options), function(keyword) title_of(call[[keyword]]))
  settings <- joined(Map(settings_of, names(options), options, list(kinds), titles))
  answer <- .Call(c_run_command, command, inputs, settings, !is.null(frame$use), listener(frame$quiet))
  result <- new_result(checked(answer), call)
  if (command == "explain") attr(result, "from_frames") <- all(are_frames)
  if (answer$status %in% c(difference_found, bad_input)) {
    fail(trimws(answer$summary), answer$status, result = result)
  }
  result
}
