"""Reads report.html back as a tree, and the points of its charts as numbers."""

import re
from xml.etree import ElementTree

import numpy as np

NUMBER = r"-?\d+(?:\.\d+)?"


class Page:
    """The body of a report. It is parsed as XML, which any stray or unclosed tag would break."""

    def __init__(self, path):
        self.source = path.read_text(encoding="utf-8")
        body = self.source[self.source.index("<main>") : self.source.index("</body>")]
        self.root = ElementTree.fromstring(body.replace(' xmlns="http://www.w3.org/2000/svg"', ""))
        self.finding = text_of(self.root.find("h1"))
        self.methods = text_of(self.root.find("p[@id='methods']"))
        self.figures = {figure.findtext("h2"): figure for figure in self.root.iter("figure")}

    def figure(self, words):
        [found] = [figure for title, figure in self.figures.items() if words in title]
        return found


def text_of(element):
    return "".join(element.itertext())


def labels(element):
    return [text.text for text in element.iter("text")]


def axis_values(figure):
    """Two functions from pixels to values, along x and along y, fitted to the figure's own tick labels."""
    ticks = {"middle": [], "end": []}
    for text in figure.iter("text"):
        if re.fullmatch(NUMBER, text.text) and text.get("text-anchor") in ticks:
            place = text.get("x" if text.get("text-anchor") == "middle" else "y")
            ticks[text.get("text-anchor")].append((float(place), float(text.text)))
    return [
        np.poly1d(np.polyfit(*zip(*pairs, strict=True), 1)) if pairs else None for pairs in ticks.values()
    ]


def vertices(path):
    return np.array(re.findall(rf"[ML]({NUMBER}) ({NUMBER})", path.get("d")), dtype=float)


def marker_centre(path):
    """A circle starts at its left edge, and a polygon lists its corners."""
    radius = re.search(rf"a({NUMBER})", path.get("d"))
    return vertices(path).mean(axis=0) + [float(radius[1]) if radius else 0, 0]


def named_points(figure):
    """For each marker with a tooltip, its x and y as the axes read."""
    x, y = axis_values(figure)
    markers = [path for path in figure.iter("path") if path.find("title") is not None]
    return {
        path.findtext("title"): (x(marker_centre(path)[0]), y(marker_centre(path)[1])) for path in markers
    }
