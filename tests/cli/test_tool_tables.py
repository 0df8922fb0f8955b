"""Tables as the field's tools write them: known layouts, remarks, second headers and numbers as names."""

import h5py
import numpy as np
import pytest
from tabular import CLASSES, IS_A, QUICK, SAMPLES, by_class, mmd2, sample_rows, text, warned, write

COUNTS = np.random.default_rng(8).integers(1, 12, (6, 4))
NAMES = ["TP53", "EGFR", "MYC", "KRAS"]
SHEET = [["id", "class"], *zip(SAMPLES, CLASSES, strict=True)]


def table(head, cells=lambda name, k: [name], samples=SAMPLES, counts=COUNTS, tail=()):
    """Features in rows. `head` and `cells` stand before the samples, and `tail` after them."""
    rows = ([*cells(name, k), *counts[:, k], *tail[1:]] for k, name in enumerate(NAMES))
    return text([[*head, *samples, *tail[:1]], *rows], "\t")


def row(name, *before):
    return "\t".join([name, *before, "900", "1", "800", "2", "3", "700"]) + "\n"


def by_sheet(mmdkit, content, *options, sheet=SHEET):
    files = write(mmdkit, "t.txt", content), "--sheet", write(mmdkit, "s.csv", sheet)
    return mmdkit.result("test", *files, "--by", "class", *options, *QUICK)


def inspect(mmdkit, content, *options):
    return mmdkit.result("inspect", write(mmdkit, "t.txt", content), *options)["inputs"][0]


SOFT = (
    "^DATABASE = Geo\n^DATASET = GDS9\n"
    "^SUBSET = GDS9_1\n!subset_description = A\n!subset_sample_id = GSM1,GSM3,GSM6\n!subset_type = cell age\n"
    "^SUBSET = GDS9_2\n!subset_description = B\n!subset_sample_id = GSM2,GSM4,GSM5\n!subset_type = cell age\n"
    "^DATASET = GDS9\n#ID_REF = Platform reference identifier\n!dataset_table_begin\n"
    + table(["ID_REF", "IDENTIFIER"], lambda n, k: [n, "x"], [f"GSM{i}" for i in range(1, 7)], tail=("GI", 7))
    + "!dataset_table_end\n"
)

LAYOUTS = {
    "featureCounts": '# Program:featureCounts v2.0.6; Command:"featureCounts" "-a" "genes.gtf" \n'
    + table(
        ["Geneid", "Chr", "Start", "End", "Strand", "Length"],
        lambda n, k: [n, 1, "5;90" if k == 3 else 5, 70, "+", 65],
        [f"bam/{name}.bam" for name in SAMPLES],
    ),
    "HTSeq": table([""]) + row("__no_feature") + row("__ambiguous"),
    "STAR": table(["gene"]) + row("N_unmapped"),
    "QIIME": "# Constructed from biom file\n" + table(["#OTU ID"], tail=("taxonomy", "k__Bacteria; p__")),
    "MetaPhlAn": "#mpa_v30_CHOCOPhlAn_201901\n" + table(["clade_name", "NCBI_tax_id"], lambda n, k: [n, k]),
    "mothur shared": text(
        [
            ["label", "Group", "numOtus", *NAMES],
            *([0.03, name, 4, *counts] for name, counts in zip(SAMPLES, COUNTS, strict=True)),
        ],
        "\t",
    ),
    "mothur count": table(["Representative_Sequence", "total"], lambda n, k: [n, 99]),
    "MaxQuant": table(
        ["Protein IDs", "Peptide counts (all)", "Intensity", "Intensity s1"],
        lambda n, k: [n, "2;1", 5, 6],
        [f"LFQ intensity {name}" for name in SAMPLES],
        tail=("Reverse", ""),
    )
    + row("REV__P1", "1", "1", "1").replace("\n", "\t+\n"),
    "cBioPortal": table(["Hugo_Symbol", "Entrez_Gene_Id"], lambda n, k: [n, 7157 + k]),
}


@pytest.mark.parametrize("tool", LAYOUTS)
def test_a_known_layout_gives_its_samples_and_features_alone(mmdkit, tool):
    found = inspect(mmdkit, LAYOUTS[tool])
    assert (found["samples"], found["feature_names"]) == (6, NAMES)
    assert any(note.startswith("recognised") and tool in note for note in found["notes"])
    result = by_sheet(mmdkit, LAYOUTS[tool])
    assert result["mmd2"] == by_class(COUNTS) and result["warnings"] == []


def test_a_layout_is_converted_as_it_is_read(mmdkit):
    mmdkit.run("convert", write(mmdkit, "t.txt", LAYOUTS["MaxQuant"]), "t.h5")
    with h5py.File(mmdkit.folder / "t.h5") as file:
        assert file["data"][()].tolist() == COUNTS.tolist()


def test_a_layout_read_the_other_way_round_keeps_its_columns(mmdkit):
    content = "gene_id,length,gc\ng1,900,0.4\ng2,700,0.5\n"
    assert inspect(mmdkit, content, "--samples-in", "rows")["feature_names"] == ["length", "gc"]


def test_row_numbers_may_stand_before_a_layout(mmdkit):
    found = inspect(mmdkit, table(["", "Geneid", "Length"], lambda n, k: [k + 1, n, 900]))
    assert (found["sample_names"], found["feature_names"]) == (SAMPLES, NAMES)


def test_samples_may_be_numbered_in_a_known_layout(mmdkit):
    assert inspect(mmdkit, table(["#OTU ID"], samples=range(6)))["sample_names"] == list("012345")


def test_counters_are_no_features_in_columns_either(mmdkit):
    assert inspect(mmdkit, "id,g1,__no_feature\na,1,9\nb,2,8\n")["feature_names"] == ["g1"]


def test_counters_below_a_long_table_of_samples_are_pointed_out(mmdkit):
    content = ",a,b\n" + "".join(f"g{k},1,2\n" for k in range(6000)) + "__no_feature,5,6\n"
    assert warned(mmdkit.result("inspect", write(mmdkit, "t", content)), "HTSeq", "--samples-in columns")


def test_clades_of_several_ranks_are_pointed_out(mmdkit):
    content = table(["clade_name"], lambda n, k: ["k__Bacteria" + (f"|p__{n}" if k else "")])
    assert warned(by_sheet(mmdkit, content), "several ranks", "--features")


def test_the_subsets_of_a_geo_data_set_are_its_metadata(mmdkit):
    result = mmdkit.result("test", write(mmdkit, "t.soft", SOFT), "--by", "cell age", *QUICK)
    assert result["mmd2"] == by_class(COUNTS) and result["warnings"] == []


@pytest.mark.parametrize(
    ("content", "word"), [(SOFT[: SOFT.index("KRAS")], "truncated"), ("^SERIES = GSE1\n!a = b\n", "SOFT")]
)
def test_a_soft_file_without_a_whole_table_is_refused(mmdkit, content, word):
    assert word in mmdkit.error(3, "inspect", write(mmdkit, "t.soft", content))


MIXED = table(
    ["protein", "peptides", "lengths"], lambda n, k: [n, "2;1" if k == 2 else 2, [7, "1,200", 8, "x"][k]]
)


def test_columns_that_the_sheet_does_not_name_are_no_samples(mmdkit):
    assert by_sheet(mmdkit, MIXED)["mmd2"] == by_class(COUNTS)
    x, y = (
        write(
            mmdkit,
            name,
            table(["protein", "size"], lambda n, k: [n, 50], np.array(SAMPLES)[rows], COUNTS[rows]),
        )
        for name, rows in [("x", IS_A), ("y", ~IS_A)]
    )
    result = mmdkit.result("test", x, y, "--sheet", "s.csv", *QUICK)
    assert result["mmd2"] == by_class(COUNTS) and warned(result, "left out", '"size"')


def test_a_word_in_a_column_that_the_sheet_names_is_refused(mmdkit):
    content, sheet = write(mmdkit, "t", MIXED), write(mmdkit, "s.csv", [*SHEET, ["peptides", "A"]])
    assert '"2;1"' in mmdkit.error(3, "test", content, "--sheet", sheet, "--by", "class")


def test_a_refusal_lists_every_column_with_a_word(mmdkit):
    content = "a,b,c,d\n1,2,3,4\n1,x,y,4\n" + "1,2,3,4\n" * 70_000 + "1,2,3,z\n"
    message = mmdkit.error(3, "inspect", write(mmdkit, "t", content))
    assert all(part in message for part in ['t:3: column "b"', '"c" ("y" on line 3)', '"z" on line 70004'])


def test_two_tables_with_the_same_rows_may_be_transposed(mmdkit):
    x, y = write(mmdkit, "x", table([""])), write(mmdkit, "y", table([""], counts=COUNTS + 1))
    assert warned(mmdkit.result("test", x, y, *QUICK), "same samples", "transposed")
    for side in ["rows", "columns"]:
        assert not warned(mmdkit.result("test", x, y, "--samples-in", side, *QUICK), "transposed")
    x = write(mmdkit, "x", ",u,v\n0,1.5,2\n1,3,4.5\n2,5,1\n")
    assert not warned(mmdkit.result("test", x, x, *QUICK), "transposed")


def test_blanks_among_counts_are_filled_with_zeros(mmdkit):
    counts = np.where(COUNTS < 5, 0, COUNTS)
    content = table(["taxon"], counts=np.where(counts == 0, "", counts.astype(str)))
    assert by_sheet(mmdkit, content, "--missing", "zero", "--out", "out")["mmd2"] == by_class(counts)
    assert "replaced by 0" in (mmdkit.folder / "out/report.html").read_text()
    assert warned(by_sheet(mmdkit, content, "--missing", "mean"), "--missing zero")
    message = mmdkit.error(3, "test", "t.txt", "--sheet", "s.csv", "--by", "class")
    assert "--missing zero" in message and "mean" not in message
    assert "--missing zero" in mmdkit.run("inspect", "t.txt", "--sheet", "s.csv").stdout


ROWS = text(SHEET[1:], "\t")
SHEETS = {
    "cBioPortal": "#Patient Identifier\tClass\n#Id\tKind\n#STRING\tSTRING\n#1\t1\nPATIENT_ID\tCLASS\n" + ROWS,
    "remarks with tabs": "#made\ttoday\n#by\tme\nmouse\tclass\n" + ROWS,
    "QIIME 1": "#SampleID\tclass\n#A remark\twith a tab\n" + ROWS,
    "QIIME 2": "#SampleID\tclass\n#q2:types\tcategorical\n" + ROWS,
    "a sample behind #": "#mouse\tclass\n#s0\tA\n" + ROWS,
}


@pytest.mark.parametrize("way", SHEETS)
def test_the_header_of_a_sheet_is_found_among_remarks(mmdkit, way):
    assert by_sheet(mmdkit, table(["gene"]), sheet=SHEETS[way])["mmd2"] == by_class(COUNTS)


def test_the_header_of_an_input_is_the_line_after_the_remarks(mmdkit):
    found = inspect(mmdkit, SHEETS["cBioPortal"])
    assert found["sample_names"] == SAMPLES and any("cBioPortal" in note for note in found["notes"])


@pytest.mark.parametrize(
    "second", [",,mg,mg,mg,mg", "#q2:types,categorical" + ",numeric" * 4, "TYPE,group,[s],1/s,%,"]
)
def test_a_line_of_types_or_units_is_passed_over_with_a_note(mmdkit, second):
    header, *rows = sample_rows()
    file = write(mmdkit, "t.csv", [header, second.split(","), *rows])
    result = mmdkit.result("test", file, "--by", "class", *QUICK)
    assert (
        result["mmd2"] == by_class()
        and "line 2, of types or units, passed over" in result["inputs"][0]["notes"]
    )
    assert mmdkit.result("match", file, file, "--permutations", 0)["inputs"][0]["samples"] == 6


@pytest.mark.parametrize(
    "content", ["id,u,v\ns1,n.d.,n.d.\ns2,1,2\ns3,3,4\n", "u,v\nabc,\n1,2\n3,4\n", "u,v\n<1,<1\n1,2\n3,4\n"]
)
def test_a_first_sample_of_words_is_no_line_of_units(mmdkit, content):
    assert "t:2" in mmdkit.error(3, "inspect", write(mmdkit, "t", content))


SPECTRA = np.round(np.random.default_rng(2).normal(size=(12, 3)), 3)
WAVES = ["400.5", "401.5", "402.5"]


def test_numbers_name_the_columns_as_r_and_pandas_write_them(mmdkit):
    from_r = '"' + '","'.join(WAVES) + '"\n' + text(SPECTRA)
    from_pandas = [["", *WAVES], *([i, *values] for i, values in enumerate(SPECTRA))]
    for content in [from_r, from_pandas]:
        found = inspect(mmdkit, content)
        assert (found["samples"], found["feature_names"]) == (12, WAVES)
    assert warned(mmdkit.result("inspect", write(mmdkit, "t", [WAVES, *SPECTRA])), "--header yes")


def test_numbers_that_another_input_has_as_features_are_a_header(mmdkit):
    x = write(mmdkit, "x", [[5720, 466], *SPECTRA[:8, [1, 0]]])
    y = write(mmdkit, "y", [["id", 466, 5720], *([f"s{i}", *v] for i, v in enumerate(SPECTRA[8:, :2]))])
    for files in [(x, y), (y, x)]:
        result = mmdkit.result("test", *files, *QUICK)
        assert result["mmd2"] == mmd2(SPECTRA[:8, :2], SPECTRA[8:, :2]) and not warned(result, "--header")


@pytest.mark.parametrize("content", ['u,v\n"64,920",63.37\n870,1.5\n', "u;v\n64.920;63,37\n870;1,5\n"])
def test_other_columns_settle_the_mark_between_thousands(mmdkit, content):
    found = inspect(mmdkit, content)
    assert (found["minimum"], found["maximum"]) == (1.5, 64920)


def test_a_level_spelt_like_a_missing_cell_is_named_and_can_be_kept(mmdkit):
    file = write(mmdkit, "t.csv", "v,type\n1,wt\n2,wt\n3,het\n5,het\n7,null\n9,null\n")
    assert warned(mmdkit.result("test", file, "--by", "type", *QUICK), '"null"', "--keep-level null")
    kept = mmdkit.result("compare", file, "--by", "type", "--keep-level", "null")
    assert len(kept["comparisons"]) == 3
    assert mmdkit.result("inspect", file, "--keep-level", "null")["inputs"][0]["metadata"][0]["missing"] == 0
    mmdkit.run("convert", file, "kept.h5", "--keep-level", "null")
    assert mmdkit.result("compare", "kept.h5", "--by", "type")["comparisons"] == kept["comparisons"]
    assert mmdkit.result("test", "kept.h5", "--by", "type", "--na", "null", *QUICK)["m"] == 2


def test_a_category_of_h5ad_is_a_level_however_it_is_spelt(mmdkit):
    with h5py.File(mmdkit.folder / "t.h5ad", "w") as file:
        file["X"] = COUNTS.astype(float)
        file["obs/_index"], file["var/_index"] = SAMPLES, NAMES
        file["obs"].attrs["column-order"] = ["region"]
        file["obs/region/categories"], file["obs/region/codes"] = ["EU", "NA"], IS_A.astype("i1")
    result = mmdkit.result("test", "t.h5ad", "--by", "region", *QUICK)
    assert result["groups"] == ["NA", "EU"] and result["mmd2"] == by_class(COUNTS)


@pytest.mark.parametrize("option", ["--features", "--subset"])
@pytest.mark.parametrize("mark", "|;,")
@pytest.mark.parametrize("count", [1, 3])
def test_listed_names_may_hold_separators(mmdkit, option, mark, count):
    content = table(["gene"], lambda name, k: [f"k{mark}{name}"])
    listed = write(mmdkit, "list.txt", "".join(f"k{mark}{name}\n" for name in NAMES[:count]))
    assert by_sheet(mmdkit, content, option, listed)["mmd2"] == by_class(COUNTS[:, :count])


def test_zeros_among_intensities_are_taken_for_missing(mmdkit):
    values = np.random.default_rng(3).integers(10**5, 10**7, (60, 6))
    values[::2, 1] = values[1::2, 4] = 0
    rows = [["Protein IDs", *SAMPLES], *([f"P{k}", *cells] for k, cells in enumerate(values))]
    files = write(mmdkit, "t.csv", rows), "--sheet", write(mmdkit, "s.csv", SHEET)
    line = mmdkit.result("inspect", *files)["suggested_command"]
    assert "--na 0 --missing mean --floor 1 --transform log2" in line
    assert not warned(mmdkit.result(*line.split()[1:]), "--missing zero")


def test_a_mothur_file_of_several_labels_is_pointed_out(mmdkit):
    content = LAYOUTS["mothur shared"]
    content += content.split("\n", 1)[1].replace("0.03", "0.05")
    assert warned(by_sheet(mmdkit, content), "--where label=")
    chosen = by_sheet(mmdkit, content, "--where", "label=0.03")
    assert chosen["mmd2"] == by_class(COUNTS) and not warned(chosen, "--where label=")


def test_the_file_of_one_sample_is_pointed_out(mmdkit):
    rows = [["N_unmapped", 9, 9, 9], *([name, *COUNTS[:3, k]] for k, name in enumerate(NAMES))]
    assert warned(mmdkit.result("inspect", write(mmdkit, "t.csv", rows)), "STAR", "single sample")


def test_a_kept_level_counts_in_suggestions_and_crossed_strata(mmdkit):
    rows = [["class", "site", "sex", "x"]]
    rows += [["AB"[i % 2], ["EU", "AS", "NA"][i // 8], "fm"[i // 2 % 2], i * i % 7] for i in range(24)]
    crossed = mmdkit.result("test", write(mmdkit, "t.csv", rows), "--by", "class", "--strata", "site,sex")
    assert warned(crossed, "--keep-level NA")
    sites = write(mmdkit, "sites.csv", [cells[1::2] for cells in rows])
    assert mmdkit.result("inspect", sites, "--keep-level", "NA")["suggested_command"].split()[1] == "compare"


def test_bare_sparse_counts_may_be_transposed(mmdkit):
    name = write(mmdkit, "a.mtx", "%%MatrixMarket matrix coordinate integer general\n60 4 2\n1 1 3\n60 4 1\n")
    assert warned(mmdkit.result("inspect", name), "genes x cells")
    assert not warned(mmdkit.result("inspect", name, "--samples-in", "rows"), "genes x cells")
