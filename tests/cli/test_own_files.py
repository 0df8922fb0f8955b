"""mmdkit removes or replaces only what it can prove that it wrote, and never an input."""

import json
import os
import stat

import pytest
from background import stopping_after

TEST = ("test", "data.csv", "--by", "class")
SWEEP = ("sweep", *TEST[1:], "--grid", 2)
FORCE = ("--out", "out", "--force")


@pytest.fixture
def out(mmdkit):
    rows = "".join(f"s{i},{'ab'[i % 2]},{i * i % 17},{i % 5}\n" for i in range(24))
    (mmdkit.folder / "data.csv").write_text("id,class,u,v\n" + rows)
    (mmdkit.folder / "out").mkdir()
    return mmdkit.folder / "out"


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def not_of_the_result(out):
    own = json.loads((out / "result.json").read_text())["run"]["files"]
    return {name: content for name, content in files_in(out).items() if name not in own}


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("name", ["checkpoint", "checkpoint/model.bin"])
def test_a_checkpoint_of_another_program_is_kept(mmdkit, out, name):
    (out / name).parent.mkdir(exist_ok=True)
    (out / name).write_text("mine")
    assert "mmdkit did not write" in mmdkit.error(2, *TEST, "--out", "out")
    mmdkit.error(3, *TEST, "--out", "out", "--resume")
    mmdkit.run(*TEST, *FORCE)
    assert not_of_the_result(out) == {name: b"mine"}
    assert "checkpoint.bak" in mmdkit.run(*TEST, *FORCE, "--checkpoint-every", 0).stderr
    assert not_of_the_result(out) == {name.replace("checkpoint", "checkpoint.bak"): b"mine"}


def test_a_checkpoint_of_its_own_goes(mmdkit, out):
    with stopping_after(mmdkit, 2):
        mmdkit.run(*SWEEP, *FORCE, code=75)
    mmdkit.run(*TEST, *FORCE)
    assert not_of_the_result(out) == {}


@pytest.mark.parametrize("more", [{}, {"version": "0.3.0", "format_version": 1}])
def test_the_result_of_another_program_is_kept_with_all_that_it_lists(mmdkit, out, more):
    names = ["model.bin", "weights.tsv", "report.html"]
    foreign = json.dumps({"options": {}, "run": {"files": [*names, "result.json", "../data.csv"]}, **more})
    (out / "result.json").write_text(foreign)
    for name in names:
        (out / name).write_text("mine")
    mmdkit.run(*TEST, *FORCE)
    kept = dict.fromkeys(["model.bin", "weights.tsv", "report.html.bak"], b"mine")
    assert not_of_the_result(out) == kept | {"result.json.bak": foreign.encode()}
    assert (mmdkit.folder / "data.csv").exists()


def test_files_that_were_edited_or_put_in_place_since_are_kept(mmdkit, out):
    mmdkit.run(*SWEEP, *FORCE)
    edits = {name: (out / name).read_bytes().replace(b"a", b"b", 1) for name in ("sweep.tsv", "report.html")}
    edits["result.json"] = (out / "result.json").read_bytes().replace(b'"seed": 0', b'"seed": 1')
    for name, content in edits.items():
        times = (out / name).stat()
        (out / name).write_bytes(content)
        os.utime(out / name, ns=(times.st_atime_ns, times.st_mtime_ns))
    arrays = (out / "result.h5").rename(mmdkit.folder / "moved.h5").read_bytes()
    (out / "result.h5").symlink_to("../moved.h5")
    (out / "test.tsv").write_text("mine")
    (out / "test.tsv.bak").write_text("mine too")

    mmdkit.run(*TEST, *FORCE)
    assert not_of_the_result(out) == {
        "sweep.tsv": edits["sweep.tsv"],
        "report.html.bak": edits["report.html"],
        "result.json.bak": edits["result.json"],
        "result.h5.bak": arrays,
        "test.tsv.bak": b"mine too",
        "test.tsv.bak.bak": b"mine",
    }
    assert (out / "result.h5.bak").is_symlink()


def test_a_listed_path_outside_the_folder_is_kept_although_its_checksum_is_right(mmdkit, out):
    result = mmdkit.result(*TEST, *FORCE)
    table = (out / "test.tsv").read_bytes()
    (mmdkit.folder / "copy.tsv").write_bytes(table)
    (out / "up").symlink_to("..")
    (out / "notes.txt").write_text("mine")
    paths = ["../copy.tsv", "up/copy.tsv", str(mmdkit.folder / "copy.tsv"), "notes.txt"]
    result["run"]["files"] += paths
    result["run"]["checksums"] |= dict.fromkeys(paths, result["run"]["checksums"]["test.tsv"])
    (out / "result.json").write_text(json.dumps(result))
    mmdkit.run(*TEST, *FORCE)
    assert (mmdkit.folder / "copy.tsv").read_bytes() == table and (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["out/weights.tsv", "out/../out/weights.tsv", "soft.tsv", "hard.tsv"])
def test_a_table_of_the_old_result_is_not_removed_while_it_is_the_input(mmdkit, out, name):
    mmdkit.run("kmm", *TEST[1:], "--groups", "a", "b", *FORCE)
    (mmdkit.folder / "soft.tsv").symlink_to(out / "weights.tsv")
    (mmdkit.folder / "hard.tsv").hardlink_to(out / "weights.tsv")
    before = files_in(out)
    assert "out/weights.tsv is an input itself" in mmdkit.error(2, "fit", name, "--column", "weight", *FORCE)
    assert files_in(out) == before


@pytest.mark.parametrize(
    "line",
    [
        "test data.csv --by class --sheet out/weights.tsv",
        "test data.csv --by class --features out/balance.tsv",
        "test data.csv --by class --subset out/balance.tsv",
        "explain data.csv --by class --at out/weights.tsv",
        "screen data.csv --by class --sets out/balance.tsv",
        "fit out/result.h5:/weights",
        "convert out/weights.tsv new.h5",
    ],
)
def test_nor_is_one_that_any_argument_names(mmdkit, out, line):
    mmdkit.run("kmm", *TEST[1:], "--groups", "a", "b", *FORCE)
    before = files_in(out)
    assert "an input itself" in mmdkit.error(2, *line.split(), *FORCE, ranks=2 if "--at" in line else None)
    assert files_in(out) == before


@pytest.mark.parametrize("name", ["test.tsv", "report.html", "checkpoint"])
def test_an_input_with_the_name_of_a_result_file_stays_where_it_is(mmdkit, out, name):
    (out / name).write_text((mmdkit.folder / "data.csv").read_text())
    before = files_in(out)
    assert "an input itself" in mmdkit.error(2, "test", out / name, "--by", "class", *FORCE)
    assert files_in(out) == before


@pytest.mark.parametrize("name", ["out", "out/matrix.mtx"])
def test_the_names_beside_a_10x_matrix_are_inputs(mmdkit, out, name):
    entries = "".join(f"{g + 1} {c + 1} {1 + (g + 2) * c % 7}\n" for g in range(2) for c in range(12))
    (out / "matrix.mtx").write_text("%%MatrixMarket matrix coordinate integer general\n2 12 24\n" + entries)
    (out / "features.tsv").write_text("e1\tg1\ne2\tg2\n")
    (out / "barcodes.tsv").write_text("".join(f"c{c}\n" for c in range(12)))
    (mmdkit.folder / "sheet.csv").write_text(
        "id,class\n" + "".join(f"c{c},{'ab'[c % 2]}\n" for c in range(12))
    )
    before, line = files_in(out), (name, "--sheet", "sheet.csv", "--by", "class", *FORCE)
    assert "features.tsv is an input itself" in mmdkit.error(2, "explain", *line)
    assert "an input itself" in mmdkit.error(2, "convert", name, "out/matrix.mtx", "--force")
    assert files_in(out) == before
    mmdkit.run("test", *line)


def test_an_input_beside_the_results_is_no_obstacle(mmdkit, out):
    (out / "weights.tsv").write_text((mmdkit.folder / "data.csv").read_text())
    for _ in range(2):
        mmdkit.run("test", "out/weights.tsv", "--by", "class", *FORCE)
        mmdkit.run("generate", "blobs", "blobs", "--force")
    assert list(not_of_the_result(out)) == ["weights.tsv"]


@pytest.mark.usefixtures("out")
@pytest.mark.parametrize(
    "line",
    [
        "convert data.csv list --features list",
        "convert data.csv link --subset list",
        "convert data.csv link --sheet list",
        "convert data.csv config --config config",
        "generate blobs config --config=config",
        "test data.csv --by class --config test.tsv --out .",
    ],
)
def test_no_command_writes_over_a_file_that_an_option_names(mmdkit, line):
    (mmdkit.folder / "list").write_text("u\n")
    (mmdkit.folder / "link").symlink_to("list")
    for name in "config", "test.tsv":
        (mmdkit.folder / name).write_text("seed = 1\n")
    before = files_in(mmdkit.folder)
    assert "an input itself" in mmdkit.error(2, *line.split(), "--force")
    assert files_in(mmdkit.folder) == before


@pytest.mark.usefixtures("out")
def test_an_empty_name_for_the_output_is_refused(mmdkit):
    assert "--out is empty" in mmdkit.error(2, *TEST, "--out", "")
    assert "is empty" in mmdkit.error(2, "generate", "blobs", "")
    assert "is empty" in mmdkit.error(2, "convert", "data.csv", "")


@pytest.mark.usefixtures("out")
def test_a_link_that_leads_nowhere_is_replaced_only_by_force(mmdkit):
    (mmdkit.folder / "data.h5").symlink_to("unmounted/data.h5")
    assert "--force" in mmdkit.error(2, "generate", "blobs", "data.h5")


@pytest.mark.parametrize("mode", [0o600, 0o444, 0o664])
def test_a_replaced_file_keeps_its_mode(mmdkit, out, mode):
    lines = ("generate", "blobs", "a.h5"), ("convert", "data.csv", "b.h5"), (*TEST, "--out", "out")
    for line in lines:
        mmdkit.run(*line)
    paths = [*mmdkit.folder.glob("*.h5"), *out.iterdir()]
    for path in paths:
        path.chmod(mode)
    for line in lines:
        mmdkit.run(*line, "--force")
    assert {mode_of(path) for path in paths} == {mode} and not_of_the_result(out) == {}
