\name{mmdkit-package}
\alias{mmdkit-package}
\alias{mmdkit}
\docType{package}
\title{Maximum Mean Discrepancy}
\description{
Each command of mmdkit is a function called \code{mmd_} and its name, such as \code{\link{mmd_test}}. It gives
the numbers of the command line, as an \link{mmdkit_result}.
}
\section{Inputs}{
Matrices, sparse matrices and data frames have one sample in each row. The numeric columns of a data frame are
the features, unless an argument such as \code{by} names them. An \code{ExpressionSet} or a
\code{SummarizedExperiment} has one sample in each column, and brings its sample annotations; \code{use} picks
another assay than the first that all inputs have. Objects of limma, edgeR and phyloseq are read likewise. A \code{dist} object sets \code{distance = "precomputed"}. Text is a path.
}
\section{Options}{
An option of the command line is an argument, with \code{_} for \code{-}. One that names a column, such as
\code{by}, also takes its position, or one label for each row. Labels and sheets go by id if both they and the samples
have names, and otherwise by position. Without \code{seed}, \code{set.seed} decides the random draws. One that names a file also takes its content: a data frame for
\code{sheet}, or a vector of names for \code{features} (for one name, \code{I("TP53")}). Pairs are a named vector or list:
\code{where = list(sex = "F")}.
}
\section{Conditions}{
Errors have the class \code{mmdkit_error}, and the command's exit code as \code{status}. Warnings have the class
\code{mmdkit_warning}. Progress comes as messages, and an interrupt stops a call.
}
\examples{
tryCatch(mmd_test(iris, by = "Species"), mmdkit_error = function(error) error$status)
}
