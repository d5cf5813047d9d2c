import pytest

import imvc


def test_scores_match_values_worked_out_from_the_table():
    # The table is [[2, 1, 0], [0, 1, 2]]: of 15 pairs, 6 share a class, 3 a cluster and 2 both.
    scores = imvc.score(list("aaabbb"), [0, 0, 1, 1, 2, 2])
    expected = {
        "accuracy": 4 / 6,
        "nmi": 0.515804,
        "purity": 5 / 6,
        "ari": 8 / 33,
        "f_score": 4 / 9,
    }
    assert scores == pytest.approx(expected, abs=1e-6)


def test_accuracy_takes_the_best_matching_not_the_greedy_one():
    truth, labels = [0] * 5 + [1] * 2, [0, 0, 0, 1, 1, 0, 0]
    assert imvc.score(truth, labels)["accuracy"] == pytest.approx(4 / 7)


@pytest.mark.parametrize("truth", [[0, 0, 1, 2], [0, 1, 2, 3], [0, 0, 0, 0]])
def test_a_renamed_partition_scores_one(truth):
    assert set(imvc.score(truth, [f"c{9 - label}" for label in truth]).values()) == {1}


def test_unequal_lengths_are_refused():
    with pytest.raises(imvc.DataError, match="got 2 and 1"):
        imvc.score([0, 1], [0])
