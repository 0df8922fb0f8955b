"""The witness figure, the two normal toys, and the three microarray tables."""

import numpy as np

from reproduction.bench import Bench, percent, show


def witness(bench: Bench) -> None:
    points, sigma, size = np.arange(0, 4.1, 0.5), 0.5, 10_000
    samples = (
        bench.save("x", bench.random.normal(size=size)),
        bench.save("y", bench.random.laplace(0, 0.5**0.5, size)),
    )
    result = bench.run(
        "explain", *samples, "--bandwidth", sigma, "--at", bench.save("at", points), "--permutations", 99
    )

    grid, step = np.linspace(-12, 12, 24001, retstep=True)
    excess = np.exp(-(grid**2) / 2) / (2 * np.pi) ** 0.5 - np.exp(-(2**0.5) * abs(grid)) / 2**0.5
    exact = np.exp(-((points[:, None] - grid) ** 2) / (2 * sigma**2)) @ excess * step
    rows = {"Exact": exact, "mmdkit": [row["value"] for row in result["witness_at"]]}
    show(
        f"MMD² = {result['mmd2']:.4f}, p = {result['p_value']} from 99 permutations.",
        ["z", *(f"{point:g}" for point in points)],
        [[name, *(f"{value:.3f}" for value in values)] for name, values in rows.items()],
    )


TOY_TESTS: dict[str, list[str]] = {
    "MMD": ["--views", "kernel"],
    "MMD, bound": ["--null", "mcdiarmid"],
    "t-test": ["--method", "hotelling"],
    "FR Wolf": ["--method", "fr-wolf"],
    "FR Smirnov": ["--method", "fr-smirnov"],
    "Hall": ["--method", "hall-tajvidi"],
    "Default test": [],
}


def toy_rejections(bench: Bench, features: int, distance: float, scale: float) -> list[bool]:
    x, y = bench.random.normal(size=(2, 250, features))
    samples = bench.save("x", x), bench.save("y", scale * y + distance / features**0.5)
    return [
        bench.run("test", *samples, *options, "--permutations", 99)["reject"]
        for options in TOY_TESTS.values()
    ]


def toys(bench: Bench) -> None:
    repeats = bench.repeats(2)
    effects = {
        "Mean": [(distance, 1.0) for distance in np.geomspace(0.05, 50, 20)],
        "Variance": [(0.0, scale) for scale in np.logspace(0.01, 1, 20)],
    }
    rows = []
    for name, settings in effects.items():
        for features in (2, 20, 200, 2500):
            rejected = [toy_rejections(bench, features, *setting) for setting in settings * repeats]
            rows.append([name, features, *map(percent, np.mean(rejected, axis=0))])
    show(f"Per cent rejected, of 20 effects x {repeats} repetitions.", ["Toy", "d", *TOY_TESTS], rows)


MONTI, ROSENWALD = "dlbcl_monti2005_affy", "dlbcl_rosenwald2002_cdna"
# The files, the options, and the talk's per cent rejected for MMD, the t-test, FR Wolf and FR Smirnov.
MICROARRAYS = {
    "Platforms": ([MONTI, ROSENWALD], "--transform rank --ignore class", (0, 0, 7, 5), (100, 5, 100, 71)),
    "Prostate": (["prostate_singh2002"], "--by class", (0, 0, 3, 2), (100, 0, 100, 62)),
    "Subtypes": ([MONTI], "--by class --groups BCR OxPhos", (0, 0, 5, 4), (100, 0, 100, 78)),
}


def microarrays(bench: Bench) -> None:
    repeats, rows = bench.repeats(100), []
    for name, (files, options, *published) in MICROARRAYS.items():
        inputs = [bench.data / f"microarray/{file}.csv.gz" for file in files]
        methods = "--methods", "mmd,normal,hotelling,fr-wolf,fr-smirnov"
        study = bench.run("study", *inputs, *options.split(), *methods, "--size", 25, "--repeats", repeats)[
            "study"
        ]
        for kind, figures in zip(("same", "different"), published, strict=True):
            default, *others = (percent(row[f"{kind}_rejected"]) for row in study)
            rows.append(
                [
                    name,
                    kind,
                    *(f"{ours} ({talk})" for ours, talk in zip(others, figures, strict=True)),
                    default,
                ]
            )
    header = ["Table", "Sources", "MMD, normal null", "t-test", "FR Wolf", "FR Smirnov", "Default test"]
    show(f"Per cent rejected in {repeats} repetitions, with the talk's figure in brackets.", header, rows)


PREPARATIONS = [
    "",
    "--top-variance 2000",
    "--transform zscore",
    "--floor 10 --transform log2",
    "--floor 10 --transform log2,zscore",
    "--transform quantile",
    "--transform rank",
]


def prostate(bench: Bench) -> None:
    repeats, factors, rows, false_alarms = bench.repeats(200), (1 / 8, 1 / 4, 1 / 2, 1, 2, 8), [], []
    for preparation in PREPARATIONS:
        source = bench.data / "microarray/prostate_singh2002.csv.gz"
        bench.run("convert", source, "prostate.h5", "--by", "class", "--force", *preparation.split())
        data = "prostate.h5", "--by", "class"
        median = bench.run("test", *data, "--permutations", 0)["kernel"]["bandwidth"]
        cells = []
        for factor in factors:
            options = "--methods", "normal,mmd", "--size", 25, "--repeats", repeats, "--permutations", 199
            normal, permuted = bench.run("study", *data, *options, "--bandwidth", factor * median)["study"]
            cells.append(
                f"{percent(normal['different_rejected'])} ({percent(permuted['different_rejected'])})"
            )
            false_alarms.append(normal["same_rejected"])
        rows.append([f"`{preparation}`" if preparation else "As given", *cells])
    show(
        f"Per cent rejected by the normal null in {repeats} repetitions, and in brackets by 199 "
        f"permutations. Of samples from one source, the normal null rejected at most "
        f"{percent(max(false_alarms))}%.",
        ["Preparation", *(f"{factor:g} x median" for factor in factors)],
        rows,
    )
