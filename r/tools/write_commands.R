# Writes a function and a help page for each command that the library declares. `configure` runs it.

commands <- .Call(getNativeSymbolInfo("c_list_commands", dyn.load("src/mmdkit.so")))

own_arguments <- c(
  `x, y, \\dots` = paste(
    "The inputs: matrices, sparse matrices or data frames with one sample in each row, \\code{dist},",
    "\\code{ExpressionSet} or \\code{SummarizedExperiment} objects and the like, or paths; or one list that",
    "names several. See \\link{mmdkit-package}."
  ),
  use = "Of a Bioconductor object: the name of an assay, or of a reduced dimension.",
  quiet = "Show neither warnings nor progress."
)

escaped <- function(text) gsub("([\\\\%{}])", "\\\\\\1", text)

section <- function(name, ...) c(sprintf("\\%s{", name), ..., "}")

# The lines under a comment "# mmd_NAME".
example_of <- function(name, lines = readLines("tools/examples.R")) {
  heads <- startsWith(lines, "# mmd_")
  lines[!heads & c("", lines[heads])[cumsum(heads) + 1] == paste("#", name)]
}

parameters_of <- function(options) {
  default_of <- function(value) deparse1(if (length(value) && !anyNA(value)) value, control = NULL)
  defaults <- vapply(options$default, default_of, "")
  keywords <- paste(options$keyword, "=", defaults)
  second <- if ("with_data" %in% options$keyword) "with_use = NULL"
  parameters <- c("x", "y = NULL", "...", keywords, second, "use = NULL", "quiet = FALSE")
  paste0("  ", parameters, collapse = ",\n")
}

function_of <- function(name, options) {
  properties <- list(data = options$takes_data, columns = options$names_columns, pairs = options$takes_pairs)
  kinds <- lapply(properties, function(has) options$keyword[has])
  sprintf(
    "mmd_%s <- function(\n%s\n) {\n  run_command(\"%s\", %s, environment(), match.call())\n}\n",
    name, parameters_of(options), name, deparse1(kinds)
  )
}

page_of <- function(name, purpose, description, options, examples) {
  name <- paste0("mmd_", name)
  help <- c(own_arguments[1], structure(escaped(options$help), names = options$keyword), own_arguments[-1])
  if ("with_data" %in% options$keyword) help["with_use"] <- "As \\code{use}, for the second table."
  on_files <- escaped(sprintf("# %s\n%s", examples$purpose, examples$call))
  c(
    sprintf("\\%s{%s}", c("name", "alias", "title"), c(name, name, escaped(purpose))),
    section("description", gsub("`([^`]*)`", "\\\\code{\\1}", escaped(description))),
    section("usage", sprintf("%s(\n%s\n)", name, parameters_of(options))),
    section("arguments", sprintf("\\item{%s}{%s}", names(help), help)),
    section("value", "An \\link{mmdkit_result}: a list of the command's keys, which prints as the summary."),
    section("examples", gsub("%", "\\%", example_of(name), fixed = TRUE), section("dontrun", on_files))
  )
}

writeLines(unlist(Map(function_of, commands$name, commands$options)), "R/commands.R")
for (i in seq_len(nrow(commands))) {
  page <- with(commands, page_of(name[i], purpose[i], description[i], options[[i]], examples[[i]]))
  writeLines(page, sprintf("man/mmd_%s.Rd", commands$name[i]))
}
