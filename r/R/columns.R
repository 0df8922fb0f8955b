# The columns of a table, each with its type.

# Values as a file would spell them. The empty text is a missing cell.
texts_of <- function(values) {
  if (inherits(values, "integer64")) return(.Call(c_integer64_texts, values))
  if (is.list(values) && !inherits(values, "POSIXlt")) values <- unlist(lapply(values, texts_of))
  texts <- as.character(values)
  if (is.double(values) && !is.object(values)) {
    texts <- sprintf("%.15g", values)
    inexact <- which(suppressWarnings(as.double(texts)) != values)
    texts[inexact] <- sprintf("%.17g", values[inexact])
  }
  texts[is.na(values)] <- ""
  is_latin <- Encoding(texts) == "latin1"
  replace(texts, is_latin, enc2utf8(texts[is_latin]))
}

# bit64's integers as doubles, or as text if those would round them, since they are then ids.
plain_integers <- function(values) {
  texts <- texts_of(values)
  numbers <- as.double(texts)
  if (any(sprintf("%.0f", numbers) != texts & nzchar(texts))) texts else numbers
}

# Whether the library can read these numbers where they lie.
can_borrow <- function(values) is.double(values) || (is.integer(values) && !anyNA(values))

column_of <- function(name, values) {
  column <- function(kind, values, ...) list(name = name, kind = kind, values = values, ...)
  if (inherits(values, "integer64")) values <- plain_integers(values)
  if (is.logical(values)) values <- factor(values)
  if (is.factor(values)) {
    codes <- replace(as.integer(values) - 1L, is.na(values), -1L)
    column("categories", codes, levels = texts_of(levels(values)))
  } else if (inherits(values, c("Date", "POSIXt"))) {
    column("dates", as.double(values) / if (inherits(values, "Date")) 1 else 86400)
  } else if (inherits(values, "difftime")) {
    column("numbers", as.double(values, units = "days"))
  } else if (is.numeric(values)) {
    column("numbers", if (can_borrow(values) && !is.object(values)) values else as.double(values))
  } else if (is.character(values)) {
    column("texts", texts_of(values))
  } else {
    fail(sprintf("column \"%s\" is of type %s; give numbers, text, factors or dates", name, typeof(values)))
  }
}

# A list column of numeric vectors, such as embeddings, as a matrix.
stacked <- function(name, cells) {
  widths <- setdiff(lengths(cells), 0)
  if (length(widths) > 1) {
    fail(sprintf(
      "column \"%s\" holds vectors of %d to %d numbers; give them one length, or list it under ignore =",
      name, min(widths), max(widths)
    ))
  }
  cells[lengths(cells) == 0] <- list(rep(NA_real_, widths))
  matrix(unlist(cells), ncol = widths, byrow = TRUE)
}

# A matrix, a table or a list of vectors within a table becomes its columns, unless it cannot be features.
columns_in <- function(name, values, is_feature) {
  is_list <- is.list(values) && length(dim(values)) < 2 && !inherits(values, "POSIXlt")
  if (is_list) {
    cells <- lapply(values, identity)
    are_vectors <- is_feature && is.numeric(unlist(cells)) && !any(vapply(cells, is.list, NA))
    values <- if (are_vectors) stacked(name, cells) else vapply(cells, function(x) toString(texts_of(x)), "")
  }
  if (NCOL(values) == 1 && !is.data.frame(values)) {
    return(list(column_of(name, if (is_feature || !is.complex(values)) values else texts_of(values))))
  }
  if (!is_feature) return(list(column_of(name, character(nrow(values)))))
  parts <- if (is.data.frame(values)) values else lapply(seq_len(ncol(values)), function(j) values[, j])
  suffixes <- if (is.null(colnames(values))) seq_along(parts) else colnames(values)
  joined(Map(columns_in, paste(name, suffixes, sep = "."), parts, TRUE))
}

# `described` names the columns that cannot be features; by default that is all.
columns_of <- function(frame, described = names(frame)) {
  joined(Map(columns_in, texts_of(names(frame)), unclass(frame), !names(frame) %in% described))
}
