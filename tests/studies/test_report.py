from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studies.report.page import Page
from studies.report.plots import dots, lines

MARKUP = '"></title></svg><script>alert(1)</script><img src=x>&amp;'


def test_names_from_the_data_stay_text_and_the_page_loads_nothing(tmp_path):
    page = Page(MARKUP, {"name": (MARKUP, "")})
    page.heading(MARKUP)
    page.text(MARKUP)
    page.table([{"name": MARKUP}], folded=MARKUP)
    page.figures(dots(MARKUP, [MARKUP], {MARKUP: [1], "b": [2]}), lines(MARKUP, MARKUP, [0, 1], {MARKUP: [1, 2]}))
    page.write(tmp_path, {})
    found, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.update([tag, *dict(attributes)])
    parser.handle_data = texts.append
    parser.feed((tmp_path / "report.html").read_text())
    assert "svg" in found
    assert not found & {"script", "img", "link", "src", "href"}
    assert texts.count(MARKUP) >= 10


@given(st.lists(st.floats(-1e4, 1e4), min_size=1, max_size=6))
def test_a_line_stays_inside_its_plot_and_rises_with_its_values(values):
    figure = lines("title", "x", range(len(values)), {"line": values})
    points = [tuple(map(float, point.split(","))) for point in figure.find("svg/polyline").get("points").split()]
    assert all(48 <= x <= 442 and 10 <= y <= 260 for x, y in points)
    levels = [y for _, (_, y) in sorted(zip(values, points, strict=True))]
    assert levels == sorted(levels, reverse=True)


def test_a_dot_stands_over_the_tick_of_its_value():
    svg = dots("title", ["a", "b"], {"f1": [0.9, 0.94]}).find("svg")
    ticks = {text.text: float(text.get("x")) for text in svg.iter("text")}
    places = [float(path.get("transform").removeprefix("translate(").split()[0]) for path in svg.iter("path")]
    assert places == pytest.approx([ticks["0.9"], ticks["0.94"]])
