\name{mmd_apply}
\alias{mmd_apply}
\title{Put a Table into the Terms of Another}
\description{
Matches the columns of two tables with \code{\link{mmd_match}}, and returns the second under the names, units,
dates and codes of the first. If any match is in doubt, the error lists the pins that would accept it.
}
\usage{
mmd_apply(x, y, \dots)
}
\arguments{
\item{x}{The table whose terms are wanted: a data frame or a path.}
\item{y}{The table to convert.}
\item{\dots}{Options of \code{\link{mmd_match}}, such as \code{pin}.}
}
\value{
A data frame with the rows of \code{y}. Columns without a match come last, as they are.
}
\examples{
export <- with(quakes[501:1000, ], data.frame(metres = depth * 1000, magnitude = mag))
pairs <- c(mag = "magnitude", depth = "metres")
head(mmd_apply(quakes[1:500, c("mag", "depth")], export, pin = pairs, pin_units = c(depth = 1000)))
}
