# Draws the report's figures on R's device. Their SVG holds only groups, paths and lines of text.

matches_of <- function(pattern, text) regmatches(text, gregexpr(pattern, text, perl = TRUE))[[1]]

numbers_in <- function(text) as.double(matches_of("-?[\\d.]+(e[-+]?\\d+)?", c(text, "")[1]))

unescaped <- function(text) {
  for (letter in c("<", ">", "\"", "&")) {
    text <- gsub(sprintf("&#%d;", utf8ToInt(letter)), letter, text, fixed = TRUE)
  }
  text
}

attributes_of <- function(tag) {
  pairs <- matches_of("[\\w-]+=\"[^\"]*\"", tag)
  as.list(structure(sub("^[^\"]*\"(.*)\"$", "\\1", pairs), names = sub("=.*", "", pairs)))
}

colour_of <- function(colour, opacity = NULL) {
  if (is.null(colour) || colour == "none") return(NA)
  if (nchar(colour) == 4) colour <- gsub("(\\w)", "\\1\\1", colour)
  grDevices::adjustcolor(colour, as.double(c(opacity, 1)[1]))
}

# The corners of one piece of a path. A circle is two arcs, from its leftmost point.
corners_of <- function(piece) {
  at <- numbers_in(piece)
  if (grepl("a", piece, fixed = TRUE)) {
    angles <- seq(0, 2 * pi, length.out = 25)
    cbind(at[1] + at[3] * (1 - cos(angles)), at[2] + at[3] * sin(angles))
  } else if (grepl("H", piece, fixed = TRUE)) {
    cbind(at[c(1, 3, 3, 1, 1)], at[c(2, 2, 4, 4, 2)])
  } else {
    matrix(c(at, if (endsWith(piece, "z")) at[1:2]), ncol = 2, byrow = TRUE)
  }
}

draw_path <- function(style, zoom) {
  if (is.null(style[["d"]])) return()
  pieces <- lapply(matches_of("M[^M]*", style$d), function(piece) rbind(corners_of(piece), NA))
  corners <- sweep(do.call(rbind, pieces), 2, style$shift, "+")
  fill <- colour_of(style[["fill"]], style$`fill-opacity`)
  if (!is.na(fill)) graphics::polygon(corners, col = fill, border = NA)
  dashes <- paste(sprintf("%x", pmin(15, ceiling(numbers_in(style$`stroke-dasharray`)))), collapse = "")
  graphics::lines(corners,
    col = colour_of(style[["stroke"]]), lwd = zoom * as.double(style$`stroke-width`),
    lty = if (nzchar(dashes)) dashes else "solid", lend = "butt"
  )
}

draw_text <- function(style, text, zoom) {
  graphics::text(as.double(style$x) + style$shift[1], as.double(style$y) + style$shift[2], unescaped(text),
    adj = c(c(start = 0, middle = 0.5, end = 1)[[style$`text-anchor`]], 0.5),
    srt = -c(numbers_in(style$transform), 0)[1], col = colour_of(style[["fill"]]),
    font = if (is.null(style$`font-weight`)) 1 else 2,
    cex = zoom * 0.75 * as.double(style$`font-size`) / (graphics::par("ps") * graphics::par("cex"))
  )
}

draw_figure <- function(svg) {
  tags <- matches_of("<[^>]*>[^<]*", svg)
  top <- attributes_of(tags[1])
  saved <- graphics::par(mar = c(0.5, 0.5, 2, 0.5))
  on.exit(graphics::par(saved))
  graphics::plot.new()
  size <- as.double(c(top$width, top$height))
  graphics::plot.window(c(0, size[1]), c(size[2], 0), asp = 1, xaxs = "i", yaxs = "i")
  graphics::title(unescaped(top$`aria-label`), cex.main = 0.9)
  zoom <- 96 / graphics::xinch(1)
  groups <- list(c(top, list(shift = c(0, 0), `stroke-width` = 1)))
  for (tag in tags) {
    style <- utils::modifyList(groups[[1]], attributes_of(sub(">.*", "", tag)))
    if (startsWith(tag, "<path")) draw_path(style, zoom)
    if (startsWith(tag, "<text")) draw_text(style, sub("^[^>]*>", "", tag), zoom)
    if (startsWith(tag, "</g")) groups <- groups[-1]
    if (startsWith(tag, "<g")) {
      style$shift <- style$shift + c(numbers_in(style$transform), 0, 0)[1:2]
      groups <- c(list(style[names(style) != "transform"]), groups)
    }
  }
}

plot.mmdkit_result <- function(x, which = 1, ...) {
  figures <- parts_of(x)$figures
  names(figures) <- sub("^figure_", "", names(figures))
  if (!length(figures)) misuse("this result of mmd_%s() has no figures", x$command)
  if (!all(which %in% c(seq_along(figures), names(figures)))) {
    misuse("the figures are %s", toString(dQuote(names(figures), FALSE)))
  }
  for (svg in figures[which]) draw_figure(svg)
  invisible(names(figures))
}
