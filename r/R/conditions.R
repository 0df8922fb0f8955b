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

listener <- function(quiet = FALSE) {
  list(
    warn = function(text) if (!quiet) warning(warningCondition(text, class = "mmdkit_warning")),
    note = function(text) if (!quiet) message(text)
  )
}
