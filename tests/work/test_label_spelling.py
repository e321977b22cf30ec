from oddstar.work.label_import import read_labels


def test_a_class_reads_as_it_would_be_typed(tmp_path):
    (tmp_path / "labels.csv").write_text("id,class\n1,Be\u0301\u00a0star\n", encoding="utf-8")
    assert read_labels(tmp_path / "labels.csv", None, None)["star_class"].to_list() == ["B\xe9 star"]
