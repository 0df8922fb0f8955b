# Puts a table into the terms of another, by way of the file that mmd_match() writes.

# A column of that file in its type. `like` is the first input's column of the same name, if there is one.
applied_column <- function(cells, type, like) {
  if (identical(type, "number")) return(as.double(cells))
  # The file guards text against spreadsheets with an apostrophe, which a data frame does not need.
  cells <- sub("^'(?=\\s*[=+\\-@])", "", cells, perl = TRUE)
  if (inherits(like, "Date")) return(as.Date(cells))
  if (inherits(like, "POSIXt")) {
    whole <- ifelse(nchar(cells) == 10, paste0(cells, "T00:00:00"), cells)
    times <- as.POSIXct(whole, tz = "UTC", format = "%Y-%m-%dT%H:%M:%OS")
    return(`attr<-`(times, "tzone", attr(like, "tzone")))
  }
  if (is.logical(like)) return(as.logical(cells))
  if (is.factor(like)) factor(cells, union(levels(like), cells), ordered = is.ordered(like)) else cells
}

mmd_apply <- function(x, y, ...) {
  path <- tempfile(fileext = ".csv")
  on.exit(unlink(path))
  result <- mmd_match(x, y, ..., apply = path)
  frame <- utils::read.csv(
    path,
    colClasses = "character", na.strings = "", check.names = FALSE, blank.lines.skip = FALSE,
    encoding = "UTF-8"
  )
  columns <- rbind(result$attributes_a, result$attributes_b)
  for (name in names(frame)) {
    like <- if (is.data.frame(x)) x[[name]]
    frame[[name]] <- applied_column(frame[[name]], columns$type[match(name, columns$name)], like)
  }
  if (is.data.frame(y) && nrow(y) == nrow(frame) && .row_names_info(y) > 0) rownames(frame) <- rownames(y)
  frame
}
