from lagwise.core.trial import Score
from lagwise.store.journal import Journal


def test_when_a_library_is_upgraded_then_saved_scores_are_not_reused(tmp_path, monkeypatch):
    Journal(tmp_path).put("fit", Score(1.0))
    (record := tmp_path / "site/lightgbm-99.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: lightgbm\nVersion: 99")
    with monkeypatch.context() as patch:
        patch.syspath_prepend(record.parent)
        assert Journal(tmp_path).get("fit") is None
    assert Journal(tmp_path).get("fit").loss == 1
