"""Peers that need more than a constructor, behind `fit_predict` on dense views with NaN rows."""

import contextlib
import io
import logging
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import cluster as cluster_metrics
from sklearn.preprocessing import normalize, scale

# iMML 0.6 imports this function, which scikit-learn has since made private.
cluster_metrics.entropy = cluster_metrics._supervised._entropy


@dataclass
class Peer:
    n_clusters: int
    random_state: int


class Monet(Peer):
    """iMML's MONET finds its own number of modules. Samples outside all form one more cluster."""

    def fit_predict(self, views):
        from imml.cluster import MONET

        return np.nan_to_num(MONET(random_state=self.random_state).fit_predict(views), nan=-1)


def _trained_labels(model, dataset, n_epochs):
    from lightning import Trainer
    from torch.utils.data import DataLoader

    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    quiet = ["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"]
    trainer = Trainer(max_epochs=n_epochs, accelerator="cpu", **dict.fromkeys(quiet, False))
    batches = DataLoader(dataset, batch_size=len(dataset))
    trainer.fit(model, batches)
    return trainer.predict(model, batches)[0]


@dataclass
class Mrgcn(Peer):
    """iMML's MRGCN, for its authors' number of epochs. It reads a row of zeros as missing."""

    n_epochs: int = 100

    def fit_predict(self, views):
        import torch
        from imml.cluster import MRGCN
        from imml.load import MRGCNDataset

        torch.manual_seed(self.random_state)
        tensors = [torch.from_numpy(np.nan_to_num(view)).float() for view in views]
        model = MRGCN(self.n_clusters, tensors)
        return _trained_labels(model, MRGCNDataset(tensors), self.n_epochs)


@dataclass
class Integrao(Peer):
    """iMML's IntegrAO, for its authors' number of epochs."""

    n_epochs: int = 1000

    def fit_predict(self, views):
        import torch
        from imml.cluster import IntegrAO
        from imml.load import IntegrAODataset

        torch.manual_seed(self.random_state)
        model = IntegrAO(views, n_clusters=self.n_clusters, random_state=self.random_state)
        dataset = IntegrAODataset(views, model.fused_networks_, model.neighbor_size)
        return _trained_labels(model, dataset, self.n_epochs)


@dataclass
class Mofa(Peer):
    """mofapy2 with its default priors and stopping rule, then k-means on its factors."""

    n_factors: int = 10

    def factors(self, views):
        """Return the factors, ordered by the variance that they explain."""
        from mofapy2.run.entry_point import entry_point

        with contextlib.redirect_stdout(io.StringIO()):
            run = entry_point()
            run.set_data_options(scale_views=True)
            run.set_data_matrix([[view.copy()] for view in views], ["gaussian"] * len(views))
            run.set_model_options(factors=self.n_factors)
            run.set_train_options(seed=self.random_state + 1, quiet=True)
            run.build()
            run.run()
        explained = run.model.calculate_variance_explained()[0].sum(axis=0)
        return run.model.getExpectations()["Z"]["E"][:, np.argsort(-explained)]

    def fit_predict(self, views):
        kmeans = KMeans(self.n_clusters, n_init=10, random_state=self.random_state)
        return kmeans.fit_predict(self.factors(views))


def standard_scaling(rows):
    """TF-IDF for sparse counts, and otherwise z-scores and unit rows."""
    if rows.min() >= 0 and np.count_nonzero(rows) < 0.1 * rows.size:
        return TfidfTransformer().fit_transform(rows).toarray()
    return normalize(scale(rows))


def _on_observed(function, views):
    results = []
    for view in views:
        observed = ~np.isnan(view[:, 0])
        rows = function(view[observed])
        results.append(np.full((len(view), rows.shape[1]), np.nan))
        results[-1][observed] = rows
    return results


def _components(rows):
    return PCA(min(30, *rows.shape), random_state=0).fit_transform(standard_scaling(rows))


def _most_variable(rows):
    return standard_scaling(rows)[:, np.argsort(-rows.var(axis=0))[:1000]]


def with_nemo(views, k):
    """iMML's NEMO on 30 principal components of each view."""
    from imml.cluster import NEMO

    return NEMO(n_clusters=k, random_state=0).fit_predict(_on_observed(_components, views))


def with_mofa(views, k):
    """mofapy2 on each view's 1,000 most variable columns, then k-means."""
    return Mofa(k, 0).fit_predict(_on_observed(_most_variable, views))


def with_scanpy(views, k):
    """Leiden on the mean-filled components side by side, at the resolution that gives k."""
    import scanpy as sc

    cells = sc.AnnData(np.nan_to_num(np.hstack(_on_observed(_components, views))))
    sc.pp.neighbors(cells, use_rep="X")
    low, high, found = -5.0, 4.0, []
    for _ in range(10):
        middle = (low + high) / 2
        sc.tl.leiden(cells, np.exp(middle), flavor="igraph", n_iterations=2)
        found.append(cells.obs["leiden"].cat.codes.to_numpy())
        if found[-1].max() + 1 == k:
            break
        low, high = (middle, high) if found[-1].max() < k else (low, middle)
    return min(found, key=lambda labels: abs(labels.max() + 1 - k))


ANALYSTS = {"NEMO": with_nemo, "MOFA": with_mofa, "scanpy": with_scanpy}
