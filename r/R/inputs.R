# A caller's object as the library's data: a matrix or none, typed columns, and names.

sparse_matrix <- function(x, shape, turned) {
  if (!inherits(x, c("dgCMatrix", "dgRMatrix"))) {
    x <- methods::as(methods::as(methods::as(x, "dMatrix"), "generalMatrix"), "CsparseMatrix")
  }
  if (!isTRUE(methods::validObject(x, test = TRUE))) fail("the sparse matrix is damaged; see validObject()")
  by_rows <- inherits(x, "dgRMatrix")
  indices <- if (by_rows) x@j else x@i
  list(shape = shape, by_rows = xor(by_rows, turned), starts = x@p, indices = indices, values = x@x)
}

# Numbers are read where they lie. Anything else, such as a matrix on disk, is converted a band at a time.
matrix_of <- function(x, turned) {
  shape <- as.integer(if (turned) rev(dim(x)) else dim(x))
  if (methods::is(x, "sparseMatrix")) return(sparse_matrix(x, shape, turned))
  if (inherits(x, "integer64")) x <- as.double(texts_of(x))
  if (can_borrow(x)) return(list(shape = shape, by_rows = turned, values = x))
  if (is.atomic(x) && !is.numeric(x) && !is.logical(x)) {
    fail(sprintf("a matrix of type %s holds no numbers; give other types in a data frame", typeof(x)))
  }
  read <- function(first, count) {
    band <- first + seq_len(count)
    as.double(if (turned) as.matrix(x[, band, drop = FALSE]) else t(as.matrix(x[band, , drop = FALSE])))
  }
  list(shape = shape, values = read)
}

matrix_data <- function(x, turned = FALSE, annotations = list(), of_features = list(), layer = NULL) {
  names <- list(texts_of(rownames(x)), texts_of(colnames(x)))
  list(
    matrix = matrix_of(x, turned), columns = columns_of(annotations),
    feature_columns = columns_of(of_features),
    samples = names[[1 + turned]], features = names[[2 - turned]], layer = layer
  )
}

chosen <- function(use, names) {
  if (is.numeric(use) && use %in% seq_along(names)) return(names[use])
  if (use %in% names) return(use)
  misuse("there is no matrix \"%s\"; give use = one of %s", use, toString(dQuote(names, FALSE)))
}

has_layers <- function(x) inherits(x, c("eSet", "SummarizedExperiment"))

# The assay to take from all of these inputs: by default the first one's first that all have.
common_assay <- function(inputs, use) {
  experiments <- Filter(function(x) inherits(x, "SummarizedExperiment"), inputs)
  names <- Filter(length, lapply(experiments, function(x) SummarizedExperiment::assayNames(x)))
  if (!length(names) || is.character(use)) return(use)
  if (!is.null(use)) return(chosen(use, names[[1]]))
  common <- Reduce(intersect, names)
  if (length(common)) return(common[1])
  misuse("the experiments share no assay (%s); give those to compare one name", toString(unlist(names)))
}

experiment_data <- function(x, use) {
  annotations <- samples_of(x)$columns
  assays <- SummarizedExperiment::assayNames(x)
  reduced <- if (inherits(x, "SingleCellExperiment")) SingleCellExperiment::reducedDimNames(x)
  if (!is.null(use) && length(c(assays, reduced))) use <- chosen(use, c(assays, reduced))
  if (isTRUE(use %in% reduced)) {
    return(matrix_data(SingleCellExperiment::reducedDim(x, use), FALSE, annotations, layer = use))
  }
  is_named <- isTRUE(use %in% assays)
  values <- SummarizedExperiment::assay(x, if (is_named) use else 1L)
  genes <- Filter(is.atomic, as.list(SummarizedExperiment::rowData(x)))
  matrix_data(values, TRUE, annotations, genes, if (is_named) use else "assay 1")
}

# A plain data frame of one of Bioconductor's tables.
plain_frame <- function(x) {
  if (inherits(x, "sample_data")) return(methods::as(x, "data.frame"))
  if (inherits(x, "AnnotatedDataFrame")) return(Biobase::pData(x))
  if (inherits(x, "DataFrame")) as.data.frame(x, optional = TRUE) else x
}

# The table of a phyloseq object says itself which way round it is. The other parts are looked up by name.
phyloseq_data <- function(x) {
  counts <- phyloseq::otu_table(x)
  samples <- samples_of(x)$columns
  taxa <- if (inherits(x, "phyloseq")) phyloseq::access(x, "tax_table")
  if (!is.null(taxa)) taxa <- as.data.frame(taxa@.Data[phyloseq::taxa_names(counts), , drop = FALSE])
  matrix_data(methods::as(counts, "matrix"), phyloseq::taxa_are_rows(counts), samples, taxa, "otu_table")
}

is_parquet <- function(x) is.character(x) && length(x) == 1 && grepl("[.](parquet|pq)$", tolower(x))

read_parquet <- function(path) {
  reader <- Find(function(name) requireNamespace(name, quietly = TRUE), c("nanoparquet", "arrow"))
  if (is.null(reader)) fail(sprintf("%s: a Parquet file needs nanoparquet or arrow; install one", path))
  refuse <- function(cause) fail(paste0(path, ": cannot read this as Parquet: ", conditionMessage(cause)))
  read <- getExportedValue(reader, "read_parquet")
  tryCatch(as.data.frame(read(normalizePath(path, mustWork = TRUE))), error = refuse)
}

# `use` applies to an object that has several matrices, and `described` is as in columns_of.
data_of <- function(x, use = NULL, described = NULL) {
  if (inherits(x, "eSet")) {
    name <- chosen(if (is.null(use)) "exprs" else use, Biobase::assayDataElementNames(x))
    return(matrix_data(Biobase::assayDataElement(x, name), TRUE, Biobase::pData(x), Biobase::fData(x), name))
  }
  if (inherits(x, "SummarizedExperiment")) return(experiment_data(x, common_assay(list(x), use)))
  if (inherits(x, c("phyloseq", "otu_table"))) return(phyloseq_data(x))
  if (!is.null(table_element(x))) {
    name <- if (inherits(x, "DGEList")) "counts" else if (inherits(x, "MAList")) "M" else "E"
    samples <- rows_called(x[[table_element(x)]], colnames(x[[name]]))
    return(matrix_data(x[[name]], TRUE, samples, x$genes, name))
  }
  plain_data(if (is_parquet(x)) read_parquet(x) else plain_frame(x), described)
}

plain_data <- function(x, described) {
  if (inherits(x, "formula")) misuse("give the data first, and name the column of the groups with by =")
  if (inherits(x, "dist")) {
    labels <- attr(x, "Labels")
    x <- `dimnames<-`(as.matrix(x), list(labels, labels))
  }
  if (inherits(x, "integer64") && is.null(dim(x))) x <- `names<-`(as.double(texts_of(x)), names(x))
  if (is.numeric(x) && length(dim(x)) < 2) x <- as.matrix(x)
  if (is.data.frame(x)) {
    list(columns = columns_of(x, described), samples = if (.row_names_info(x) > 0) texts_of(rownames(x)))
  } else if (length(dim(x)) == 2 && !is.list(x)) {
    matrix_data(x)
  } else {
    misuse("an object of class %s is no input; give a matrix, a data frame or a path", class(x)[1])
  }
}

joined <- function(lists) do.call(c, c(list(list()), unname(lists)))

is_plain_list <- function(x) is.list(x) && !is.object(x)

is_paths <- function(x) is.character(x) && is.null(dim(x))

# Each path and each object, under the name that messages and results will give it.
named_inputs <- function(inputs) {
  if (length(inputs) == 1 && is_plain_list(inputs[[1]])) inputs <- inputs[[1]]
  count <- length(inputs)
  is_path <- vapply(inputs, is_paths, NA)
  names <- if (count == 2) c("x", "y") else paste0("x", seq_len(count))
  if (sum(!is_path) == 1) names[] <- "data"
  given <- which(nzchar(names(inputs)))
  names[given] <- texts_of(names(inputs)[given])
  name <- function(i) {
    if (is_path[i]) return(lapply(path.expand(inputs[[i]]), function(path) list(name = path, value = path)))
    list(list(name = names[i], value = inputs[[i]]))
  }
  joined(lapply(seq_len(count), name))
}
