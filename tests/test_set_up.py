"""The set-up cell and the Colab link, which follow from the project's address."""

import copy
import importlib.util
from types import SimpleNamespace

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager

from lmlib.course import NOTEBOOKS
from scripts.refresh_notebooks import write_opening

ADDRESS = "https://github.com/OWNER/NAME"
FIRST = min(NOTEBOOKS.glob("01*.ipynb"))


def opened(*addresses):
    notebook = nbformat.read(FIRST, as_version=4)
    for address in addresses:
        write_opening(notebook, FIRST.name, address)
    return notebook


def magics_run_by(cell):
    """pip is never started: the shell only notes what it is asked."""
    asked = []
    shell = SimpleNamespace(run_line_magic=lambda *words: asked.append(" ".join(words)))
    exec(TransformerManager().transform_cell(cell.source), {"get_ipython": lambda: shell})
    return asked


@pytest.mark.parametrize("address", ["", ADDRESS])
def test_the_cell_does_nothing_where_lmlib_is_installed(address, capsys):
    cell = opened(address).cells[1]
    assert cell.id == "set-up" and magics_run_by(cell) == [] and capsys.readouterr() == ("", "")


@pytest.mark.parametrize("ending", ["", "/", ".git"])
def test_with_an_address_the_cell_installs_and_the_link_opens_this_notebook(monkeypatch, ending):
    title, cell, *_ = opened(ADDRESS + ending).cells
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert magics_run_by(cell) == [f'pip install -q "lmlib[widgets] @ git+{ADDRESS}"']
    assert title.source.endswith(f"google.com/github/OWNER/NAME/blob/main/notebooks/{FIRST.name})")


def test_with_no_address_the_cell_says_what_to_do_and_there_is_no_link(monkeypatch):
    title, cell, *_ = opened("").cells
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match="Upload the wheel"):
        magics_run_by(cell)
    assert "colab.research" not in title.source


def test_a_new_address_leaves_no_trace_of_the_old():
    assert opened(ADDRESS + "2", ADDRESS) == opened(ADDRESS) and opened(ADDRESS, "") == opened("")


def test_outputs_are_kept_and_numbered_as_if_run_again():
    result = nbformat.v4.new_output("execute_result", {"text/plain": "2"}, execution_count=1)
    ran, unrun = nbformat.v4.new_code_cell("1 + 1", execution_count=1, outputs=[result]), nbformat.v4.new_code_cell("3")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell("# Title"), ran, unrun])
    before = copy.deepcopy(result)
    write_opening(notebook, "new.ipynb", "")
    nbformat.validate(notebook)
    assert [cell.execution_count for cell in notebook.cells[1:]] == [1, 2, None]
    assert notebook.cells[2].outputs == [{**before, "execution_count": 2}]


@pytest.mark.parametrize("address", ["OWNER/NAME", "git@github.com:OWNER/NAME.git", ADDRESS + "/tree/main"])
def test_an_address_that_colab_cannot_open_is_refused(address):
    with pytest.raises(ValueError, match="REPOSITORY must be"):
        opened(address)
