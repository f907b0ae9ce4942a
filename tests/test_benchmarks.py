from benchmarks.bench import Bench
from benchmarks.figures import Figure, table
from benchmarks.suites import methods


def test_the_table_sets_sizes_side_by_side_and_marks_each_miss():
    small = [Figure("Import", "command", 2, plain=3, is_linear=True), Figure("Embed", "API", 8, "photos/s", 4)]
    large = [
        Figure("Import", "command", 25, plain=100, peak_mb=300, limit=30, is_linear=True),
        Figure("Embed", "API", 7.5, "photos/s", 2.5, limit=7, least_gain=5),
    ]
    assert table(small, large).splitlines()[2:] == [
        "| Import | command | 2 s | 25 s, 300 MB | 12.5× | 3 s | 100 s | 4.0× | < 30 s, **missed: growth ≤ 12×** |",
        "| Embed | API | 8 photos/s | 7.5 photos/s |  | 4 photos/s | 2.5 photos/s | 3.0× "
        "| ≥ 7 photos/s, **missed: gain ≥ 5×** |",
    ]


def test_the_gpu_suite_runs_on_toy_models(tmp_path):
    figures = list(methods.measure(Bench(tmp_path, scale=0, tiny_models=True)))
    assert [figure.limit for figure in figures] == [2500, 8000, 450, 450]
    assert all(figure.gain > 0 for figure in figures)
