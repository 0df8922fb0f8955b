"""Files that could mean something other than what they are read as must say so."""

import numpy as np
import pytest

VALUES = np.random.default_rng(0).standard_normal((24, 2)).round(2).tolist()
PLAIN = [f"{a},{b}" for a, b in VALUES]


@pytest.mark.parametrize(
    "lines, remedy, settled_by",
    [
        (["2019,2020", *PLAIN], "--header yes", "--header yes"),
        ([f"{i % 3},0{i % 7}" for i in range(24)], "--separator semicolon", "--separator semicolon"),
    ],
)
def test_a_doubt_is_raised_until_an_option_settles_it(mmdkit, lines, remedy, settled_by):
    (mmdkit.folder / "table.csv").write_text("\n".join(lines))
    arguments = ["test", "table.csv", "table.csv"]
    assert remedy in " ".join(mmdkit.result(*arguments)["warnings"])
    assert remedy not in " ".join(mmdkit.result(*arguments, *settled_by.split())["warnings"])


def test_a_sheet_without_a_header_is_refused(mmdkit):
    (mmdkit.folder / "table.csv").write_text(
        "\n".join(["id,a,b", *(f"s{i},{line}" for i, line in enumerate(PLAIN))])
    )
    (mmdkit.folder / "sheet.csv").write_text("\n".join(f"s{i},{'xy'[i % 2]}" for i in range(24)))
    assert "not a header" in mmdkit.error(3, "test", "table.csv", "--sheet", "sheet.csv", "--by", "x")


def test_near_misses_on_the_command_line_name_the_remedy(mmdkit):
    assert "--bandwidths?" in mmdkit.error(2, "sweep", "x.csv", "y.csv", "--bandwidth", 2)
    assert ".h5" in mmdkit.error(2, "convert", "x.csv", "y.csv")


def test_dates_with_the_year_last_match(mmdkit):
    days = range(1, 29)
    (mmdkit.folder / "a.csv").write_text(
        "\n".join(["when,k", *(f"2022-01-{day:02} 22:28,5" for day in days)])
    )
    (mmdkit.folder / "b.csv").write_text("\n".join(["at,k", *(f"Jan {day} 22:28:00 2022,5" for day in days)]))
    found = mmdkit.result("match", "a.csv", "b.csv")["matches"][0]
    assert (found["a"], found["b"], found["cost"]) == ("when", "at", pytest.approx(0, abs=1e-12))
