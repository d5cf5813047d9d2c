import json
import os
import shlex
import signal
import time

import numpy as np
import pandas as pd
import psutil
import pytest
from typer.testing import CliRunner

import imvc
from imvc.cli import app
from imvc.core import progress
from imvc.distributed.pools import map_tasks

distributed = pytest.importorskip("distributed")

N = 6000
SMALL_BUCKETS = {"bucket_mb": 0.5}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Three views as folders of parts, each in an order of its own; and the same as DataFrames."""
    folder = tmp_path_factory.mktemp("parts")
    arrays, mask, _ = imvc.make_blobs([N // 4] * 4, separation=7)
    ids = pd.Index([f"s{number}" for number in range(N)], name="sample")
    frames = {}
    for name, values, observed in zip("abc", arrays, mask.T, strict=True):
        frame = pd.DataFrame(values, ids).add_prefix(name)[observed]
        frames[name] = frame = frame.sample(frac=1, random_state=ord(name))
        (folder / name).mkdir()
        for part in range(3):
            shuffled = frame.iloc[part::3, :: 1 - 2 * (part % 2)]
            shuffled.to_parquet(folder / name / f"{part}.parquet", row_group_size=500)
    return [folder / name for name in frames], frames


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        # Even with no dashboard, the scheduler serves HTTP on a fixed port unless told otherwise.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        dashboard_address=None,
        local_directory=tmp_path_factory.mktemp("dask"),
    ) as running:
        family = [psutil.Process(), *psutil.Process().children()]
        sockets = [each for process in family for each in process.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        yield running


@pytest.fixture(scope="module")
def serial(data, tmp_path_factory):
    return imvc.fit_partitioned(model(), data[0], tmp_path_factory.mktemp("out"), **SMALL_BUCKETS)


def model():
    return imvc.make("auto", 4, random_state=0, landmarks=1500)


def labels_in(folder):
    return pd.read_parquet(folder).set_index("sample").sort_index()


def run(line, status=0):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_labels_agree_with_the_local_fit(data, serial):
    local, found = model().fit(data[1]), labels_in(serial.path)
    assert len(found) == serial.sizes.sum() == N
    found = found.loc[local.sample_ids_]
    assert imvc.score(local.labels_, found["cluster"])["ari"] >= 0.98
    assert np.array_equal(found["views"], local.mask_.sum(axis=1))
    assert len(serial.model.labels_) <= N / 3
    assert len(list(serial.path.iterdir())) > 5
    written = {path.name for path in serial.path.parent.iterdir()}
    assert written == {"labels", "model.imvc", "model-samples.imvc", "run.json"}
    assert json.loads((serial.path.parent / "run.json").read_text())["n_samples"] == N


@pytest.mark.parametrize("phase", ["regrouping rows", "assigning samples"])
def test_killing_a_worker_loses_nothing(data, serial, cluster, tmp_path, phase):
    with distributed.Client(cluster) as client:
        client.wait_for_workers(2)
        victims = list(client.run(os.getpid).values())[:1]

        def kill(event):
            if event.task == phase and event.done == 1 and victims:
                os.kill(victims.pop(), signal.SIGKILL)

        with progress.listen(kill):
            found = imvc.fit_partitioned(model(), data[0], tmp_path, **SMALL_BUCKETS)
    assert not victims
    pd.testing.assert_frame_equal(labels_in(found.path), labels_in(serial.path))


def test_the_commands_fit_and_predict_on_a_scheduler(data, cluster, tmp_path):
    (a, b, c), frames = data
    where = f"--scheduler {cluster.scheduler_address}"
    fit = f"cluster {a} {b} {c} -k 4 --set landmarks=500 -o {tmp_path}/fit {where}"
    assert f"Samples: {N:,}" in run(fit)
    assert "--force" in run(fit, status=1)
    assert "does not apply" in run(f"{fit} --force --transpose", status=1)
    run(f"predict {tmp_path}/fit {c} {a} -o {tmp_path}/new {where}")
    expected = imvc.load(tmp_path / "fit" / "model.imvc").assign({k: frames[k] for k in "ac"})
    found = labels_in(tmp_path / "new" / "labels").loc[expected.sample_ids_]
    assert np.array_equal(found["cluster"], expected.labels_)


def test_tasks_and_studies_run_on_the_workers(cluster, tmp_path):
    address = cluster.scheduler_address
    found = map_tasks(lambda base, n: (base + n, os.getpid()), range(6), 10, scheduler=address)
    assert [value for value, _ in found] == list(range(10, 16))
    assert os.getpid() not in {pid for _, pid in found}
    views, _, labels = imvc.make_blobs()
    np.savez(tmp_path / "d.npz", view_0=views[0], view_1=views[1], labels=labels)
    study = {"data": tmp_path / "d.npz", "methods": "concat", "rates": [0.2], "repeats": 3}
    with distributed.Client(cluster) as client, distributed.get_task_stream(client) as stream:
        runs = imvc.bench(study).runs
        time.sleep(0.1)
    assert len(stream.data) >= 3
    assert (runs["accuracy"] > 0.9).all()


def test_a_new_result_replaces_every_earlier_part(data, serial, tmp_path):
    imvc.predict_partitioned(serial.model, data[0][0], tmp_path, bucket_mb=0.2)
    found = imvc.predict_partitioned(serial.model, data[0][0], tmp_path, force=True)
    assert len(labels_in(found.path)) == len(data[1]["a"])


def test_a_view_that_most_buckets_lack(data, serial, tmp_path):
    data[1]["b"][:2].to_parquet(tmp_path / "b.parquet")
    paths = [data[0][0], tmp_path / "b.parquet"]
    found = imvc.predict_partitioned(serial.model, paths, tmp_path / "out", bucket_mb=0.2)
    assert labels_in(found.path)["views"].sum() == len(data[1]["a"]) + 2


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda frame: [frame, frame[:1]], "duplicate sample IDs"),
        (lambda frame: [frame[:50], frame[50:].drop(columns="b3")], "differ in the columns 'b3'"),
        (lambda frame: [frame.assign(note="text")], "'note' holds .*string"),
        (lambda frame: [frame.reset_index(drop=True)], "`id_column="),
        (lambda frame: [frame.rename(index=str.upper)], "normalize_ids.*exact_ids"),
        (lambda frame: [frame[:0]], "empty"),
    ],
)
def test_bad_parts_are_refused_and_nothing_is_written(data, tmp_path, spoil, message):
    (tmp_path / "b").mkdir()
    for number, part in enumerate(spoil(data[1]["b"])):
        part.to_parquet(tmp_path / "b" / f"{number}.parquet")
    with pytest.raises(imvc.DataError, match=message):
        imvc.fit_partitioned(model(), [data[0][0], tmp_path / "b"], tmp_path / "out", bucket_mb=1)
    assert [path.name for path in tmp_path.iterdir()] == ["b"]
