import pandas as pd

from lagwise.data import continued

ROLES = {"id": "store", "target": "sales"}


def test_when_ids_differ_in_case_and_share_no_time_then_they_are_one(read, sales):
    sales.loc[70:, "store"] = "ZÜRICH"
    panel = read(sales, **ROLES)
    assert panel.ids == ("Genève", "Zürich")
    assert panel.targets.values.ravel().tolist() == sales.sales.tolist()
    assert any("one series: 'ZÜRICH', 'Zürich'" in note for note in panel.notes)


def test_when_ids_differ_in_case_and_share_times_then_they_stay_apart(read, sales):
    panel = read(sales.replace({"Genève": "zürich"}), **ROLES)
    assert panel.ids == ("Zürich", "zürich")
    assert any("stay apart" in note for note in panel.notes)


def test_when_newer_ids_are_respelled_or_unknown_then_they_continue_or_are_named(read, sales):
    run = read(sales, **ROLES)
    newer = pd.DataFrame({"date": "2024-02-10", "store": ["zürich", "Bern"], "sales": [1, 2]})
    panel = continued(read(newer, like=run, **ROLES), run, 7)
    assert panel.ids == ("Bern", "Zürich") == tuple(panel.attribute("store"))
    assert panel.targets.values[1, :, 0].tolist() == [*sales.sales[40:], 1]
    assert any("does not know" in note and "'Bern'" in note for note in panel.notes)
