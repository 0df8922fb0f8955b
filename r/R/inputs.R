# A caller's object as the library's data: a matrix or none, typed columns, and names.

# Values as a file would spell them. The empty text is a missing cell.
texts_of <- function(values) {
  if (is.list(values)) values <- unlist(lapply(values, texts_of))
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

column_of <- function(name, values) {
  column <- function(kind, values, ...) list(name = name, kind = kind, values = values, ...)
  if (is.logical(values)) values <- factor(values)
  if (is.factor(values)) {
    codes <- replace(as.integer(values) - 1L, is.na(values), -1L)
    column("categories", codes, levels = texts_of(levels(values)))
  } else if (inherits(values, c("Date", "POSIXt"))) {
    column("dates", as.double(values) / if (inherits(values, "Date")) 1 else 86400)
  } else if (inherits(values, "difftime")) {
    column("numbers", as.double(values, units = "days"))
  } else if (is.numeric(values)) {
    column("numbers", as.double(values))
  } else if (is.character(values)) {
    column("texts", texts_of(values))
  } else {
    fail(sprintf("column \"%s\" is of type %s; give numbers, text, factors or dates", name, typeof(values)))
  }
}

columns_of <- function(frame) {
  # A matrix within a data frame becomes its columns.
  if (any(vapply(frame, is.matrix, NA))) {
    plain <- lapply(frame, function(x) if (is.matrix(x)) unclass(x) else x)
    frame <- do.call(data.frame, c(plain, check.names = FALSE))
  }
  unname(Map(column_of, texts_of(names(frame)), frame))
}

sparse_matrix <- function(x, shape, turned) {
  if (!inherits(x, c("dgCMatrix", "dgRMatrix"))) {
    x <- methods::as(methods::as(methods::as(x, "dMatrix"), "generalMatrix"), "CsparseMatrix")
  }
  if (!isTRUE(methods::validObject(x, test = TRUE))) fail("the sparse matrix is damaged; see validObject()")
  by_rows <- inherits(x, "dgRMatrix")
  indices <- if (by_rows) x@j else x@i
  list(shape = shape, by_rows = xor(by_rows, turned), starts = x@p, indices = indices, values = x@x)
}

# Doubles are read where they lie. Anything else, such as a matrix on disk, is converted a band at a time.
matrix_of <- function(x, turned) {
  shape <- as.integer(if (turned) rev(dim(x)) else dim(x))
  if (methods::is(x, "sparseMatrix")) return(sparse_matrix(x, shape, turned))
  if (is.double(x)) return(list(shape = shape, by_rows = turned, values = x))
  if (is.atomic(x) && !is.numeric(x) && !is.logical(x)) {
    fail(sprintf("a matrix of type %s holds no numbers; give other types in a data frame", typeof(x)))
  }
  read <- function(first, count) {
    band <- first + seq_len(count)
    as.double(if (turned) as.matrix(x[, band, drop = FALSE]) else t(as.matrix(x[band, , drop = FALSE])))
  }
  list(shape = shape, values = read)
}

matrix_data <- function(x, turned = FALSE, annotations = list(), of_features = list()) {
  names <- list(texts_of(rownames(x)), texts_of(colnames(x)))
  list(
    matrix = matrix_of(x, turned), columns = columns_of(annotations),
    feature_columns = columns_of(of_features),
    samples = names[[1 + turned]], features = names[[2 - turned]]
  )
}

chosen <- function(use, names) {
  if (use %in% names) return(use)
  misuse("there is no matrix \"%s\"; give use = one of %s", use, toString(dQuote(names, FALSE)))
}

experiment_data <- function(x, use) {
  plain <- function(table) Filter(is.atomic, as.list(table))
  annotations <- plain(SummarizedExperiment::colData(x))
  reduced <- if (inherits(x, "SingleCellExperiment")) SingleCellExperiment::reducedDimNames(x)
  use <- if (is.null(use)) 1L else chosen(use, c(SummarizedExperiment::assayNames(x), reduced))
  if (use %in% reduced) return(matrix_data(SingleCellExperiment::reducedDim(x, use), FALSE, annotations))
  matrix_data(SummarizedExperiment::assay(x, use), TRUE, annotations, plain(SummarizedExperiment::rowData(x)))
}

data_of <- function(x, use = NULL) {
  if (inherits(x, "eSet")) {
    element <- chosen(if (is.null(use)) "exprs" else use, Biobase::assayDataElementNames(x))
    return(matrix_data(Biobase::assayDataElement(x, element), TRUE, Biobase::pData(x), Biobase::fData(x)))
  }
  if (inherits(x, "SummarizedExperiment")) return(experiment_data(x, use))
  if (!is.null(use)) misuse("use = picks an assay of a Bioconductor object; leave it out")
  if (inherits(x, "formula")) misuse("give the data first, and name the column of the groups with by =")
  if (inherits(x, "DataFrame")) x <- as.data.frame(x, optional = TRUE)
  if (inherits(x, "dist")) {
    labels <- attr(x, "Labels")
    x <- `dimnames<-`(as.matrix(x), list(labels, labels))
  }
  if (is.numeric(x) && length(dim(x)) < 2) x <- as.matrix(x)
  if (is.data.frame(x)) {
    list(columns = columns_of(x), samples = if (.row_names_info(x) > 0) texts_of(rownames(x)))
  } else if (length(dim(x)) == 2) {
    matrix_data(x)
  } else {
    misuse("an object of class %s is no input; give a matrix, a data frame or a path", class(x)[1])
  }
}

joined <- function(lists) do.call(c, c(list(list()), unname(lists)))

is_plain_list <- function(x) is.list(x) && !is.object(x)

# Paths, and data under the names that messages and results will give them.
named_inputs <- function(inputs, use) {
  if (length(inputs) == 1 && is_plain_list(inputs[[1]])) inputs <- inputs[[1]]
  count <- length(inputs)
  is_path <- vapply(inputs, function(x) is.character(x) && is.null(dim(x)), NA)
  names <- if (count == 2) c("x", "y") else paste0("x", seq_len(count))
  if (sum(!is_path) == 1) names[] <- "data"
  given <- which(nzchar(names(inputs)))
  names[given] <- texts_of(names(inputs)[given])
  if (!is.null(use) && all(is_path)) misuse("use = picks an assay; in a file, name it as FILE:/path")
  convert <- function(i) {
    if (is_path[i]) return(lapply(path.expand(inputs[[i]]), function(path) list(name = path)))
    list(list(name = names[i], data = data_of(inputs[[i]], use)))
  }
  joined(lapply(seq_len(count), convert))
}
