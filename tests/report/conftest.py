import os
import shutil
import subprocess

import pytest


@pytest.fixture
def browser(tmp_path):
    """Return a function that opens a file in Chromium, and gives the page as it then stands."""
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom"
    flags += " --disable-background-networking --disable-component-update"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)

    def show(path):
        command = [
            program,
            *flags.split(),
            f"--user-data-dir={tmp_path / 'profile'}",
            path.as_uri(),
        ]
        return subprocess.run(command, capture_output=True, timeout=120).stdout.decode()

    return show
