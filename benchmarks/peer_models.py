"""Peers that need more than a constructor, behind `fit_predict` on dense views with NaN rows."""

import contextlib
import io
import logging
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans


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
