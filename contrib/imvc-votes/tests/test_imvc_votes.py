import imvc
from imvc.testing import check_method


def test_meets_the_contract():
    check_method("votes")


def test_three_views_outvote_one_of_noise():
    views, mask, truth = imvc.make_blobs(widths=(12, 20, 16, 8), missing=0)
    views[3] = views[3][::-1]
    labels = imvc.make("votes", n_clusters=3, random_state=0).fit_predict(views, mask=mask)
    assert imvc.score(truth, labels)["accuracy"] == 1
