"""`lmlib lab`, as far as it goes with no clone's help. scripts/check_wheel.py runs it from an installed wheel."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import unquote

import nbformat
import pytest
from browsers import PATIENCE, browser_page, needs_browser
from playwright.sync_api import expect

from lmlib.cli import lab, main
from lmlib.course import NOTEBOOKS

NAMES = sorted(path.name for path in NOTEBOOKS.glob("[0-9][0-9]_*.ipynb"))


def names_in(folder):
    return sorted(path.name for path in folder.iterdir() if path.is_file())


def prose(path):
    if path.suffix == ".md":
        text = path.read_text(encoding="utf-8")
    else:
        text = "\n".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "markdown")
    return re.sub(r"```.*?```|`.*?`|\$\$.*?\$\$", "", text, flags=re.DOTALL)


@pytest.mark.parametrize("folder", [[], ["my course/é 1"]])
def test_it_copies_the_ten_notebooks(tmp_path, monkeypatch, capsys, folder):
    monkeypatch.chdir(tmp_path)
    assert main(["lab", *folder, "--no-open"]) == 0
    course = Path(*folder or ["lmlib-course"]).resolve()
    assert names_in(course) == NAMES and len(NAMES) == 10
    assert capsys.readouterr().err == f"Copied 10 of the 10 notebooks to {course}\n"


def test_the_links_of_the_copies_lead_somewhere(tmp_path):
    main(["lab", str(tmp_path), "--no-open"])
    pages = [*tmp_path.glob("*.ipynb"), *(path for path in tmp_path.glob("docs/*.md") if path.stem != "contributing")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose(page))]
    assert any(link.startswith("docs/") for _, link in links) and any(link.startswith("../") for _, link in links)
    assert [(page.name, link) for page, link in links if not (page.parent / unquote(link)).exists()] == []


def test_a_second_call_keeps_edits_and_brings_back_what_was_deleted(tmp_path, capsys):
    main(["lab", str(tmp_path), "--no-open"])
    edited, deleted = [tmp_path / NAMES[0], tmp_path / "docs/install.md"], tmp_path / NAMES[1]
    original = deleted.read_bytes()
    deleted.unlink()
    for path in edited:
        path.write_bytes(b"mine")
    assert main(["lab", str(tmp_path), "--no-open"]) == 0
    assert [path.read_bytes() for path in edited] == [b"mine", b"mine"] and deleted.read_bytes() == original
    assert "Copied 1 of the 10" in capsys.readouterr().err


def test_a_copy_that_was_cut_short_is_made_again(tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        path.touch()
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_the_disk)
        assert main(["lab", str(tmp_path), "--no-open"]) == 1
    assert main(["lab", str(tmp_path), "--no-open"]) == 0
    assert names_in(tmp_path) == NAMES and nbformat.read(tmp_path / NAMES[0], 4).cells


def test_a_file_is_refused_as_the_folder(tmp_path, capsys):
    (tmp_path / "notes").write_bytes(b"mine")
    assert main(["lab", str(tmp_path / "notes"), "--no-open"]) == 1
    assert "is a file" in capsys.readouterr().err and (tmp_path / "notes").read_bytes() == b"mine"


@pytest.mark.parametrize("port", [-1, 99999])
def test_a_port_that_cannot_exist_is_refused(tmp_path, capsys, port):
    assert main(["lab", str(tmp_path), "--no-open", f"--port={port}"]) == 1
    assert "from 0 to 65535" in capsys.readouterr().err


def test_without_jupyterlab_it_copies_and_says_what_to_install(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(lab, "find_spec", lambda name: None)
    assert main(["lab", str(tmp_path)]) == 1
    assert "lmlib[notebooks]" in capsys.readouterr().err and names_in(tmp_path) == NAMES


@needs_browser
def test_the_printed_address_opens_the_first_notebook(tmp_path):
    private, log = tmp_path / "jupyter", tmp_path / "log"
    (private / "CONFIG").mkdir(parents=True)
    (private / "CONFIG/jupyter_server_config.py").write_text(
        "c.ServerApp.ip = '127.0.0.1'\nc.ServerApp.jpserver_extensions = {'jupyter_lsp': False}\n"
        "c.LabApp.extension_manager = 'readonly'\nc.LabApp.news_url = None\n"
        "c.LabApp.check_for_updates_class = 'jupyterlab.NeverCheckForUpdate'\n",
        encoding="utf-8",
    )
    environment = os.environ | {f"JUPYTER_{kind}_DIR": str(private / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    command = [sys.executable, "-m", "lmlib", "lab", tmp_path / "my course", "--no-browser", "--allow-root", "--port=0"]
    with log.open("wb") as file:
        server = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stderr=file)
    try:
        deadline = time.monotonic() + PATIENCE / 1000
        while not (address := re.search(rb"(http://127\.0\.0\.1\S+token=\w+)\s", log.read_bytes())):
            assert server.poll() is None and time.monotonic() < deadline, log.read_bytes()
            time.sleep(0.2)
        with browser_page() as page:
            page.goto(address[1].decode())
            title = prose(NOTEBOOKS / NAMES[0]).splitlines()[0].removeprefix("# ")
            expect(page.locator(".jp-Notebook h1")).to_contain_text(title)
    finally:
        server.kill()  # asked politely while a kernel is starting, JupyterLab can wait for ever
        server.wait(60)
