"""VS Code, as code-server in Chromium, with the extension that `make vscode` packed."""

import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from support.desk import COMMAND, until

VSIX = Path(__file__).parents[2] / "dist/reaiterator.vsix"


@contextmanager
def vscode(home, file, settings):
    from playwright.sync_api import sync_playwright

    (home / "data/User").mkdir(parents=True)
    (home / "data/Machine").mkdir()
    quiet = {"workbench.startupEditor": "none", "chat.disableAIFeatures": True}
    quiet |= {"extensions.autoCheckUpdates": False, "files.autoSave": "off"}
    for name in ("User", "Machine"):
        everything = {"reaiterator.path": COMMAND, **quiet, **settings}
        (home / f"data/{name}/settings.json").write_text(json.dumps(everything))
    (home / "config.yaml").write_text("auth: none\n")
    own = ["code-server", "--user-data-dir", home / "data", "--config", home / "config.yaml"]
    env = os.environ | {"EXTENSIONS_GALLERY": "{}"}
    subprocess.run([*own, "--install-extension", VSIX], check=True, env=env)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    own += ["--bind-addr", f"127.0.0.1:{address[1]}", "--disable-workspace-trust"]
    own += ["--disable-telemetry", "--disable-update-check"]
    with (
        subprocess.Popen(own, env=env, start_new_session=True) as server,
        sync_playwright() as driver,
    ):
        try:
            until(lambda: _listens(address))
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1000, "height": 680})
            page.set_default_timeout(90_000)
            page.goto(f"http://127.0.0.1:{address[1]}/?folder={file.parent}")
            page.get_by_role("treeitem", name=file.name).dblclick()
            page.locator(".view-lines").first.click()
            yield page
        finally:
            os.killpg(server.pid, signal.SIGTERM)


def _listens(address):
    with socket.socket() as probe:
        return not probe.connect_ex(address)
