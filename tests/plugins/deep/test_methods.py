"""The seven methods from outside. The contract, which they also meet, has its own test."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import imvc
from imvc.core import progress
from imvc.core.errors import FitError

torch = pytest.importorskip("torch")

pytestmark = pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")

METHODS = ["cpspan", "imc-dsm", "pmvc-cgan", "aimc", "completer", "cra", "vigan"]


def brief(method, n_clusters=3, **params):
    model = imvc.make(method, n_clusters, random_state=0)
    lengths = {key: 1 for key in model.get_params() if key.endswith("epochs")}
    return model.set_params(**lengths | params)


def awkward_cases():
    rng = np.random.default_rng(0)
    plain, counts = rng.normal(size=(12, 4)), sparse.random_array((12, 300), density=0.03, rng=rng)
    lone = np.column_stack([np.ones(12), np.arange(12) == 0])
    many, mask, _ = imvc.make_blobs((6, 6), [3] * 12, missing=0.6)
    yield [plain], None, 3
    yield [plain, counts, plain[:, :1], np.zeros((12, 3))], None, 1
    yield [plain, plain], lone, 5
    yield [np.ones((12, 2)), np.repeat(plain[:2], 6, axis=0) * 1e12], None, 2
    yield many, mask, 2


@pytest.mark.parametrize("method", METHODS)
def test_awkward_data_gives_a_finite_result(method):
    for views, mask, n_clusters in awkward_cases():
        model = brief(method, n_clusters, batch_size=5).fit(views, mask=mask)
        assert np.isfinite(model.embedding_).all()
        assert np.isfinite(model.transform(views, mask=mask)).all()


@pytest.mark.parametrize("method", METHODS)
def test_sparse_views_reach_the_networks_and_match_dense_ones(method, rng):
    mask = imvc.make_blobs((10, 10), (1, 1))[1]
    arrays = [rng.random((20, width)) * (rng.random((20, width)) < 0.3) for width in (30, 7)]
    results = []
    for store in (np.asarray, sparse.csr_array):
        views = imvc.as_views([store(each) for each in arrays], mask)
        result = brief(method).build_stages()[1].fit(views, imvc.Context(2))
        values = result[0].values if isinstance(result, imvc.Views) else result.embedding
        results.append(sparse.csr_array(values).toarray())
    np.testing.assert_allclose(*results, atol=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_views_that_never_meet_are_joined_through_a_third(method):
    views, _, truth = imvc.make_blobs((40, 40, 40), separation=14.0)
    mask = np.array([[1, 0, 0], [1, 1, 0], [0, 1, 1], [0, 0, 1]])[np.arange(120) % 4]
    labels = imvc.make(method, 3, random_state=0).fit_predict(views, mask=mask)
    assert imvc.score(truth, labels)["accuracy"] > 0.9


@pytest.mark.parametrize("method", METHODS)
def test_a_samples_embedding_does_not_depend_on_the_others(method, blobs):
    model = brief(method).fit(blobs[0])
    alone = model.transform(blobs[0].take(np.array([7])))
    np.testing.assert_allclose(alone[0], model.transform(blobs[0])[7], atol=1e-8)


@pytest.mark.parametrize("method", METHODS)
def test_help_describes_every_parameter(method):
    stage = imvc.stage(method)
    assert [key for key in stage.get_params() if stage.__doc__.count(f"\n{key} : ") != 1] == []


def test_a_model_trained_on_a_gpu_predicts_without_one(blobs, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("imvc.plugins.deep.stage.choose_device", lambda name: torch.device("cpu"))
        model = brief("completer", device="cuda:7").fit(blobs[0])
    model.save(tmp_path / "model.imvc")
    loaded = imvc.load(tmp_path / "model.imvc")
    np.testing.assert_allclose(loaded.transform(blobs[0]), model.embedding_, atol=1e-10)


@pytest.mark.parametrize("method", METHODS)
def test_the_callers_torch_settings_do_not_matter(method, blobs):
    expected = brief(method).fit(blobs[0]).embedding_
    # Any tensor made without the trainer's device would land on "meta", and fail.
    with torch.no_grad(), torch.device("meta"):
        assert np.array_equal(brief(method).fit(blobs[0]).embedding_, expected)


def test_progress_shows_the_losses(blobs):
    events = []
    with progress.listen(events.append):
        model = brief("cpspan", epochs=8).fit(blobs[0])
    last = [event for event in events if event.task == "cpspan"][-1]
    assert (last.done, last.total) == (8, 8)
    assert set(last.values) == {"reconstruction", "samples", "prototypes"}
    trace = model.history_["cpspan"]["reconstruction"]
    assert trace[-1] < trace[0]


def test_a_diverging_loss_stops_the_fit_with_advice(blobs):
    with pytest.raises(FitError, match=r"loss of 'cpspan' became .* learning rate"):
        brief("cpspan", pretrain_epochs=10**6, pretrain_learning_rate=1e20).fit(blobs[0])


def test_without_torch_the_methods_are_listed_and_name_the_install_command():
    script = """
import sys
class NoTorch:
    def find_spec(self, name, *_):
        if name == "torch":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, NoTorch())
import imvc
print(sum(spec.family == "deep" for spec in imvc.list_methods()), imvc.stage("code-fill").name)
imvc.make("cpspan")
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "7 code-fill\n"
    assert "pip install 'imvc[deep]'" in run.stderr


def test_cpspan_clusters_handwritten_digits(data_dir):
    path = data_dir / "suite" / "handwritten.npz"
    labels = imvc.make("cpspan", 10, random_state=0).fit_predict(imvc.read(path, fold=1))
    assert imvc.score(np.load(path)["labels"], labels)["accuracy"] >= 0.88


def test_pmvc_cgan_takes_its_labels_from_its_own_centres(blobs):
    model = brief("pmvc-cgan").fit(blobs[0])
    squared = np.square(model.embedding_[:, None] - model.stages_[1].centres_).sum(axis=2)
    assert model.stages_[-1].name == "argmax"
    assert imvc.score(squared.argmin(axis=1), model.labels_)["ari"] == 1
    assert brief("pmvc-cgan", assignment="kmeans").fit(blobs[0]).stages_[-1].name == "kmeans"


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("baddbmm", torch.OutOfMemoryError("CUDA out of memory")),
        ("baddbmm", RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED")),
        ("from_numpy", torch.AcceleratorError("CUDA error: out of memory")),
    ],
)
def test_a_full_device_is_reported_and_the_threads_are_given_back(blobs, monkeypatch, call, error):
    def full(*arguments):
        assert torch.get_num_threads() == 1
        raise error

    before = torch.get_num_threads()
    torch.set_num_threads(2)
    monkeypatch.setattr(torch, call, full)
    with pytest.raises(imvc.ImvcError, match="device=cpu"):
        brief("aimc").fit(blobs[0])
    assert torch.get_num_threads() == 2
    torch.set_num_threads(before)
