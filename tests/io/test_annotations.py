import numpy as np
import pandas as pd
import pytest

import imvc

IDS = [f"P-{number:02}" for number in range(24)]
DIED = np.arange(24) % 3 == 0
DAYS = np.arange(24) * 10.5 + 1


def read(columns, **options):
    return imvc.read_annotations(pd.DataFrame(columns, IDS), IDS, **options)


def cycle(*values):
    return [values[number % len(values)] for number in range(24)]


def test_each_column_is_typed_or_listed_with_its_reason():
    found = read(
        {
            "age": [">89", "unknown", *range(30, 74, 2)],
            "grade": cycle(1, 2, 3),
            "nodes": cycle(0, 0, 1, 6, 12),
            "site_code": cycle(101, 205, 310),
            "sex": cycle("Male", "female", "male ", "Male", "[Not Available]", "Not reported"),
            "genotype": cycle("AA", "Aa", "aa"),
            "seen": pd.date_range("2020-01-01", periods=24),
            "visit": cycle("01/02/2024", "5 Mar 2024"),
            "remark": [f"said {number}" for number in range(24)],
            "record_id": range(5000, 5024),
            "level": cycle("<0.1", 0.5, 0.7, 1.2),
            "change": ["(0.5)", *DAYS[1:]],
            "tissue": "lung",
            "rare": [1.5, 2.5] + [None] * 22,
        }
    )
    levels = {
        name: list(each.cat.categories)
        for name, each in found.table.select_dtypes("category").items()
    }
    assert levels == {
        "grade": ["1", "2", "3"],
        "site_code": ["101", "205", "310"],
        "sex": ["female", "Male"],
        "genotype": ["AA", "Aa", "aa"],
    }
    assert list(found.table.select_dtypes(float)) == ["age", "nodes"]
    assert found.skipped == {
        "dates": ["seen", "visit"],
        "identifiers or free text": ["remark", "record_id"],
        "numbers mixed with words": ["level"],
        "numbers in a notation that is not read": ["change"],
        "only one value": ["tissue"],
        "fewer than 5 values": ["rare"],
    }
    assert "'>89'" in found.notes[0]
    assert read({"nodes": cycle(0, 1, 6, 12)}, classes="nodes").table["nodes"].dtype == "category"


def save(form, table, folder):
    path = folder / f"clinical.{form if form in ('xlsx', 'parquet') else 'txt'}"
    if form == "xlsx":
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"key": ["a", "b"], "meaning": [1, 2]}).to_excel(
                book, sheet_name="notes", index=False
            )
            table.to_excel(book, sheet_name="patients")
    elif form == "parquet":
        table.to_parquet(path)
    elif form == "cbioportal":
        path.write_text("#Id\tT\tE\tS\n#STRING\tNUMBER\tSTRING\tSTRING\n" + table.to_csv(sep="\t"))
    elif form == "two ID columns":
        table.reset_index().set_axis([f"u{n}x" for n in range(len(table))]).rename_axis(
            "uuid"
        ).to_csv(path)
    else:
        options = {"semicolons": {"sep": ";", "decimal": ","}}.get(form, {})
        (table.T if form == "turned" else table).to_csv(path, **options)
    return path


@pytest.mark.parametrize(
    "form", ["plain", "semicolons", "turned", "cbioportal", "two ID columns", "xlsx", "parquet"]
)
def test_a_file_is_joined_by_id_however_it_is_saved(form, tmp_path):
    table = pd.DataFrame(
        {"days": DAYS, "died": DIED, "sex": cycle("f", "m")}, pd.Index(IDS, name="patient")
    )
    samples = ["absent", *IDS[:4:-1]]
    found = imvc.read_annotations(save(form, table, tmp_path), samples, survival="days,died")
    np.testing.assert_array_equal(found.follow_up.time, [np.nan, *DAYS[:4:-1]])
    assert list(found.follow_up.event) == [False, *DIED[:4:-1]]
    assert list(found.table["sex"][1:]) == cycle("f", "m")[:4:-1]
    assert "no row for 1 of the 20" in found.notes[-1]


def test_numeric_ids_are_never_taken_from_the_row_numbers(tmp_path):
    ids = np.arange(100)[::-1] * 3
    table = pd.DataFrame({"weight": ids / 7, "patient_id": ids})
    table.to_csv(tmp_path / "clinical.csv")
    found = imvc.read_annotations(tmp_path / "clinical.csv", range(60)).table
    assert list(found) == ["weight"]
    assert list(found["weight"].dropna()) == pytest.approx(np.arange(0, 60, 3) / 7)
    with pytest.raises(imvc.DataError, match="set_index"):
        imvc.read_annotations(table, range(60))


def test_ids_are_matched_as_among_views(tmp_path):
    path = tmp_path / "clinical.csv"
    pd.DataFrame({"days": DAYS}, [each.replace("-", ".") for each in IDS]).to_csv(path)
    with pytest.raises(imvc.DataError, match="nearly match"):
        imvc.read_annotations(path, IDS)
    assert list(imvc.read_annotations(path, IDS, normalize_ids=True).table["days"]) == list(DAYS)
    with pytest.raises(imvc.DataError, match="shares no sample ID"):
        imvc.read_annotations(path, ["x", "y"])
    with pytest.raises(imvc.DataError, match="duplicate sample IDs"):
        imvc.read_annotations(pd.DataFrame({"x": [1, 2]}, ["a", "a"]), ["a"])


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        (1, 0),
        (True, False),
        ("TRUE", "FALSE"),
        ("Dead", "Alive"),
        ("1:DECEASED", "0:LIVING"),
        ("yes", "No"),
    ],
)
def test_events_are_read_as_they_are_written(yes, no):
    found = read({"t": DAYS, "status": [yes if each else no for each in DIED]}, survival="t,status")
    assert list(found.follow_up.event) == list(DIED)
    assert f"{str(yes)!r} means the event" in found.follow_up.reading


@pytest.mark.parametrize(
    ("name", "yes", "no"),
    [("status", 2, 1), ("censored", 0, 1), ("is_alive", False, True), ("s", "DOD", "NED")],
)
def test_an_ambiguous_event_is_asked_about(name, yes, no):
    columns = {"t": DAYS, name: [yes if each else no for each in DIED]}
    with pytest.raises(imvc.DataError, match="`event="):
        read(columns, survival=["t", name])
    assert list(read(columns, survival=["t", name], event=[yes]).follow_up.event) == list(DIED)


PAIR = {
    "days_to_death": np.where(DIED, DAYS, np.nan),
    "days_to_last_followup": np.where(DIED, [0.5] + [np.nan] * 23, DAYS),
    "vital_status": np.where(DIED, "Dead", "Alive"),
}


@pytest.mark.parametrize("chosen", [(0, 2), (1, 2), (0, 1), (0, 1, 2)])
def test_a_pair_of_times_is_put_together(chosen):
    found = read(PAIR, survival=[list(PAIR)[each] for each in chosen]).follow_up
    assert (list(found.time), list(found.event), found.unit) == (list(DAYS), list(DIED), "days")
    assert "otherwise 'days_to_last_followup'" in found.reading


def test_a_time_without_an_outcome_or_below_zero_is_left_out_and_counted():
    found = read({"t": [-3, *DAYS[1:]], "e": [1, "Unknown", *[0] * 22]}, survival="t,e").follow_up
    assert np.isnan(found.time).sum() == 2
    assert "outcome: 1. Left out for a negative time: 1." in found.reading


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"survival": "T,vital_status"}, "bias the result"),
        ({"survival": "days_to_last_followup,days_to_death,vital_status"}, "other way round"),
        ({"survival": "vital_status,T"}, "`event="),
        ({"survival": "seen,vital_status"}, "must hold numbers"),
        ({"survival": "T,Vital_Status"}, "Did you mean 'vital_status'"),
        ({"survival": "T"}, "TIME,EVENT"),
        ({"survival": "days_to_death,vital_status", "event": "Died"}, "is never 'died'"),
        ({"survival": "days_to_death,vital_status", "adjust": "seen"}, "cannot be used: dates"),
        ({"adjust": "T"}, "belong to survival"),
    ],
)
def test_a_wrong_request_is_refused(options, message):
    columns = PAIR | {"T": PAIR["days_to_death"], "seen": cycle("2020-01-01", "2021-01-01")}
    with pytest.raises(imvc.ImvcError, match=message):
        read(columns, **options)


def test_dates_written_as_numbers_are_not_tested(rng):
    days = rng.integers(40_000, 45_000, 30)
    dates = {
        "surgery": days,
        "DOB": days - 25_000,
        "visitDate": days + 0.5,
        "date_seen": 20_200_101 + np.arange(30),
        "mixed": [*(days[:28] - 9_000), "2019-03-04", "2019-03-05"],
    }
    others = {"income": 3 * days - 95_000, "days_to_date": days - 35_000, "validated": days + 0.5}
    table = pd.DataFrame(dates | others | {"dead": days % 2}).rename(index="s{}".format)
    found = imvc.read_annotations(table, table.index)
    assert found.skipped == {"dates": list(dates)}
    with pytest.raises(imvc.DataError, match="'surgery' holds dates"):
        imvc.read_annotations(table, table.index, survival="surgery,dead")
