# How the library's errors, warnings and progress reach the caller.

bad_usage <- 2L
bad_input <- 3L
difference_found <- 6L

fail <- function(message, status = bad_input, ...) {
  stop(errorCondition(message, status = status, ..., class = "mmdkit_error"))
}

misuse <- function(...) fail(sprintf(...), bad_usage)

checked <- function(answer) {
  if (!is.null(answer[["error"]])) fail(answer$error, answer$status)
  answer
}

# The command line of a process that loads the compiled module alone, and serves one call. It never returns to
# R, which would clear its temporary folder away. R CMD check sets R_TESTS to a file that it would not find.
worker <- function() {
  code <- "unlink(tempdir(),TRUE);.Call(getNativeSymbolInfo('c_serve',dyn.load(commandArgs(TRUE))))"
  module <- getLoadedDLLs()$mmdkit[["path"]]
  rscript <- file.path(R.home("bin"), "Rscript")
  c("env", "R_TESTS=", rscript, "--vanilla", "--default-packages=NULL", "-e", code, module)
}

listener <- function(quiet = FALSE) {
  list(
    warn = function(text) if (!quiet) warning(warningCondition(text, class = "mmdkit_warning")),
    note = function(text) if (!quiet) message(text),
    worker = worker()
  )
}
