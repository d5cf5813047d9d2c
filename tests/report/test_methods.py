import numpy as np
import pandas as pd
from markdown_it import MarkdownIt

import imvc
from imvc.core.registry import registry


class Halve(imvc.Representation):
    """Halve every value."""

    times: int = 1

    def fit(self, views, context):
        context.explain(views[0], "halved twice")
        return views.with_values(view.values / 2 for view in views)


def described(model, views, *rest, **options):
    return imvc.describe_methods(imvc.analyze(model.fit(views), views, *rest, **options))


def test_the_text_follows_the_stages_that_ran(separated):
    views, _, _ = separated
    stages = [Halve(times=2), "mean-fill", "concatenate", {"kmeans": {"n_init": 3}}]
    text = described(imvc.Pipeline(stages, 3, random_state=7, landmarks=60), views)
    assert "(1) Halve, “Halve every value” (times = 2); (2) mean-fill" in text
    assert registry().stages["kmeans"].summary.rstrip(".") in text
    for fact in ("n_init = 3", "the seed 7", "halved twice", "on 60 of the samples", "was set by"):
        assert fact in text
    assert f"imvc {imvc.__version__}" in text
    assert not any(word in text for word in ("Kaplan", "Benjamini", "statsmodels", "Empty cells"))


def test_a_paper_is_cited_for_a_method_only_while_its_stages_stand(separated):
    views, _, _ = separated
    paper, model = registry().methods["mkkm-ik"].paper, imvc.make("mkkm-ik", 3, random_state=0)
    assert f"method 'mkkm-ik' ({paper})" in described(model, views)
    changed = model.set_params(stages=[Halve(), *model.stages])
    text = described(changed, views)
    assert "recipe 'mkkm-ik'," in text
    assert f"- {paper}." in text


def test_the_choice_of_k_and_the_tests_are_stated(separated):
    views, truth, model = separated
    choice = imvc.choose_k(model, views, range(2, 6))
    analysis = imvc.analyze(choice.model, views, pd.DataFrame({"kind": truth}), choice=choice)
    text = imvc.describe_methods(analysis)
    assert "clusters, 3, was chosen from 2 to 5" in text
    assert "1 by Pearson's chi-square" in text
    assert "Kruskal" not in text


def test_a_name_stays_text_in_markdown(separated):
    name = "<img src=x> *a* _b_ c_d [e](f) `g` &amp; http://h.example ~~i~~"
    (values,), _, _ = imvc.make_blobs((20, 20), (4,))
    values[0, 0] = np.nan
    text = described(imvc.make("concat", 2, random_state=0), {name: values})
    paragraph = MarkdownIt().enable("strikethrough").parse(text)[4]
    assert [token.type for token in paragraph.children] == ["text"]
    assert f"1 in {name!r}" in paragraph.children[0].content
