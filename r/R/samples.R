# The table of samples that an object carries, and the order of a data frame's rows.

# The columns of a data frame that may hold its ids.
id_columns <- function(frame) {
  may_be_ids <- function(x) {
    is_whole <- is.character(x) || is.factor(x) || is.numeric(x) && all(x == round(x), na.rm = TRUE)
    is_whole && is.null(dim(x)) && 4 * length(unique(x)) > 3 * length(x)
  }
  Filter(may_be_ids, as.list(frame))
}

# All that may identify the rows of a data frame, as texts.
id_lists <- function(frame) {
  lapply(c(if (.row_names_info(frame) > 0) list(rownames(frame)), id_columns(frame)), texts_of)
}

# The element in which a list of limma's or edgeR's keeps its table of samples; NULL for any other object.
table_element <- function(x) {
  if (inherits(x, "DGEList")) "samples" else if (inherits(x, c("EList", "EListRaw", "MAList"))) "targets"
}

# The rows of such a table for these samples, since neither package keeps the two in one order.
rows_called <- function(table, names) {
  if (!is.data.frame(table) || is.null(names) || anyDuplicated(names)) return(table)
  ids <- Find(function(ids) all(names %in% ids), id_lists(table))
  if (is.null(ids)) table else table[match(names, ids), , drop = FALSE]
}

# The `names` and the `count` of an object's samples, and the `columns` that describe them in that order. It
# is NULL for an object that has no place for such columns.
samples_of <- function(x) {
  described <- function(names, count, table) {
    list(names = names, count = count, columns = Filter(is.atomic, as.list(table)))
  }
  if (inherits(x, "SummarizedExperiment")) {
    described(colnames(x), ncol(x), SummarizedExperiment::colData(x))
  } else if (inherits(x, "eSet")) {
    described(Biobase::sampleNames(x), ncol(x), Biobase::pData(x))
  } else if (inherits(x, "phyloseq")) {
    names <- phyloseq::sample_names(phyloseq::otu_table(x))
    described(names, length(names), plain_frame(phyloseq::access(x, "sam_data"))[names, , drop = FALSE])
  } else if (!is.null(table_element(x))) {
    described(colnames(x), ncol(x), rows_called(x[[table_element(x)]], colnames(x)))
  } else if (is.data.frame(x)) {
    described(if (.row_names_info(x) > 0) rownames(x), nrow(x), x)
  }
}

# Whether row names are the automatic ones in another order.
are_reordered <- function(names) {
  numbers <- as.character(seq_along(names))
  !identical(as.character(names), numbers) && setequal(names, numbers)
}

# A frame may have been sorted away from another one's order, or into it, as by match(). Only ids can tell.
refuse_doubtful_order <- function(first, options) {
  for (keyword in names(options)) {
    value <- options[[keyword]]
    for (other in Filter(is.data.frame, if (is_plain_list(value)) value else list(value))) {
      pair <- list(first, other)
      is_automatic <- vapply(pair, .row_names_info, 0L) < 0
      if (sum(is_automatic) != 1 || nrow(first) != nrow(other)) next
      sorted <- pair[[which(!is_automatic)]]
      if (!are_reordered(rownames(sorted))) next
      is_shared <- function(ids) any(vapply(id_lists(sorted), setequal, NA, ids))
      if (any(vapply(id_lists(pair[[which(is_automatic)]]), is_shared, NA))) next
      name <- if (is_automatic[1]) paste(keyword, "=") else "the data"
      fail(sprintf(paste(
        "the rows of %s have been reordered, as their names %s show, and the other frame has no ids to",
        "follow; give both a column of ids, or put them in one order and set their rownames() to NULL"
      ), name, toString(utils::head(rownames(sorted), 3))))
    }
  }
}
