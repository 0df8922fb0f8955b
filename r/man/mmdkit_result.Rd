\name{mmdkit_result}
\alias{mmdkit_result}
\alias{print.mmdkit_result}
\alias{summary.mmdkit_result}
\alias{plot.mmdkit_result}
\alias{as.data.frame.mmdkit_result}
\alias{mmd_tables}
\alias{mmd_arrays}
\alias{mmd_save}
\alias{mmd_annotate}
\title{The Result of a Command}
\description{
A list of the keys that the command line prints as JSON, and of \code{status}, its exit code. Lists of records
are data frames. The result of \code{\link{mmd_test}} is also an \code{htest}.
}
\usage{
\method{print}{mmdkit_result}(x, \dots)
\method{summary}{mmdkit_result}(object, \dots)
\method{plot}{mmdkit_result}(x, which = 1, \dots)
\method{as.data.frame}{mmdkit_result}(x, row.names = NULL, optional = FALSE, table = NULL, \dots)
mmd_tables(x)
mmd_arrays(x)
mmd_save(x, folder, force = FALSE)
mmd_annotate(x, target, key = "witness", group = NULL)
}
\arguments{
\item{x, object}{A result.}
\item{which}{The report's figures to draw, by number or by name.}
\item{table}{The name of a table; by default the command's main one.}
\item{row.names, optional}{As for \code{\link{as.data.frame}}.}
\item{folder}{Where to write what the argument \code{out} would have: \file{result.json}, the tables and
\file{report.html}.}
\item{force}{Replace a result that is there already.}
\item{target}{A data frame, a \code{SingleCellExperiment} or other \code{SummarizedExperiment}, an
\code{ExpressionSet}, a \code{phyloseq} object, or a list of limma's or edgeR's.}
\item{key}{The name of the new column of scores, and the start of the names of their p-values.}
\item{group}{If the groups were two inputs whose ids overlap, the one that \code{target} holds.}
\item{\dots}{Not used.}
}
\value{
\code{summary} adds the warnings and the head of each table to what \code{print} shows. \code{plot} returns the
names of all figures, invisibly. \code{mmd_tables} returns a list of data frames, and \code{mmd_arrays} a list
of vectors and matrices, such as the null statistics. \code{mmd_annotate} returns \code{target} with the witness of
\code{\link{mmd_explain}} as three more columns. Samples are matched by id, and those without a score get \code{NA}.
}
\examples{
result <- mmd_compare(iris, by = "Species")
summary(result)
as.data.frame(result)
plot(result)
mmd_save(result, tempfile())
}
