"""The memory guard respects the limits of a container or a job."""

import subprocess
import sys

import pytest

from imvc.core import memory
from imvc.core.errors import TooLargeError

MB = 10**6


@pytest.mark.parametrize(
    ("line", "folder", "limit", "use", "no_limit"),
    [
        ("0::/job/step", "job", "memory.max", "anon", "max"),
        ("0::/", "", "memory.max", "anon", "max"),
        ("4:memory:/job/step", "memory/job", "memory.limit_in_bytes", "total_rss", str(2**63)),
        ("4:memory:/docker/unseen", "memory", "memory.limit_in_bytes", "total_rss", str(2**63)),
    ],
)
def test_a_control_group_limits_what_is_free(
    tmp_path, monkeypatch, line, folder, limit, use, no_limit
):
    for group, value in ((tmp_path / folder, 300 * MB), (tmp_path / folder / "step", no_limit)):
        group.mkdir(parents=True, exist_ok=True)
        (group / limit).write_text(f"{value}\n")
        (group / "memory.stat").write_text(f"{use} {100 * MB}\nfile {150 * MB}\n")
    (tmp_path / "own").write_text(f"2:cpu,cpuacct:/\n{line}\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    assert memory.free_memory() == 200 * MB
    with pytest.raises(TooLargeError, match=r"0\.2 GB is free"):
        memory.require_memory(250 * MB, "This")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize("kind", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_ulimit_limits_what_is_free(kind):
    code = (
        "import resource; from imvc.core.memory import free_memory; "
        f"resource.setrlimit(resource.{kind}, ({500 * MB},) * 2); print(free_memory())"
    )
    assert 0 < int(subprocess.check_output([sys.executable, "-c", code])) < 500 * MB
