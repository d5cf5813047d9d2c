import sys
from importlib.metadata import EntryPoint
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

import imvc
from imvc.cli import app
from imvc.core.registry import Registry, registry


class Doubled(imvc.PerView):
    factor: float = 2.0

    def map(self, values, learned):
        return values * self.factor


DOUBLING = imvc.MethodSpec("doubling", ["doubled", "mean-fill", "concatenate", "kmeans"])


def test_no_installed_plugin_has_a_problem():
    assert not [problem for plugin in registry().plugins for problem in plugin.problems]


def test_a_plugin_works_in_keywords_and_files_until_it_is_removed(install, blobs, tmp_path):
    install(stages={"doubled": Doubled}, methods=[DOUBLING])
    model = imvc.make("doubling", 3, factor=3.0).fit(blobs[0])
    model.save(tmp_path / "model.imvc")
    loaded = imvc.load(tmp_path / "model.imvc")
    assert loaded.get_params()["factor"] == 3
    assert np.array_equal(loaded.predict(blobs[0]), model.labels_)
    del registry().stages["doubled"]
    with pytest.raises(imvc.ImvcError, match=r"'doubled'.*package 'imvc-guest'"):
        imvc.load(tmp_path / "model.imvc")


def test_a_stage_may_be_registered_through_a_module_that_re_exports_it(install, monkeypatch):
    monkeypatch.setitem(sys.modules, "guest_front", SimpleNamespace(Alias=Doubled, __spec__=None))
    specs = [imvc.StageSpec("doubled", "guest_front:Alias")]
    install(SimpleNamespace(imvc_stages=imvc.hookimpl(lambda: specs)))
    assert imvc.stage("doubled").name == "doubled"


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("raise RuntimeError('boom')", "RuntimeError: boom"),
        ("raise SystemExit(3)", "SystemExit"),
        ("IMVC_INTERFACE = 99", "interface 99"),
        ("@imvc.hookimpl\ndef imvc_method(): return []", "imvc_method"),
        ("@imvc.hookimpl\ndef imvc_methods(): return ['x']", "MethodSpec"),
        ("@imvc.hookimpl\ndef imvc_methods(): return 1 / 0", "ZeroDivisionError"),
        (
            "@imvc.hookimpl\ndef imvc_methods(): return [imvc.MethodSpec('concat', [])]",
            "'concat' is taken by imvc",
        ),
    ],
)
def test_a_bad_plugin_is_named_and_the_rest_work(install, tmp_path, monkeypatch, source, problem):
    module = f"guest_{tmp_path.name}"
    (tmp_path / f"{module}.py").write_text(f"import imvc\n{source}\n")
    monkeypatch.syspath_prepend(tmp_path)
    install(EntryPoint("guest", module, "imvc"))
    listed = CliRunner().invoke(app, ["plugins", "list"]).stdout.splitlines()
    assert [line for line in listed if "imvc-guest" in line and "1.2" in line and problem in line]
    checked = CliRunner().invoke(app, ["plugins", "check", "imvc-guest"])
    assert checked.exit_code == 1
    assert problem in checked.stderr
    assert imvc.make("concat").build_stages()[-1].name == "kmeans"


@pytest.mark.parametrize(
    ("extra", "message"), [(None, "of imvc-guest failed to load"), ("deep", r"imvc\[deep\]")]
)
def test_a_stage_that_cannot_be_imported_names_its_package_or_extra(install, extra, message):
    specs = [imvc.StageSpec("absent", "no_such_module:Stage", extra=extra)]
    install(SimpleNamespace(imvc_stages=imvc.hookimpl(lambda: specs)))
    with pytest.raises(imvc.ImvcError, match=message):
        imvc.stage("absent")


def test_a_stage_with_its_own_constructor_is_refused():
    with pytest.raises(TypeError, match="annotated class attribute"):

        class Hidden(imvc.Fusion):
            def __init__(self, alpha=1):
                self.alpha = alpha


def test_a_name_from_an_absent_contrib_package_gives_its_install_command():
    for look_up in (Registry().method, Registry().stage_class):
        with pytest.raises(imvc.ParameterError, match=r"pip install \./contrib/imvc-omics$"):
            look_up("mofa")
