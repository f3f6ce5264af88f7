"""The static site, built from a repository that has this checkout's first notebooks, and opened in a browser."""

import functools
import os
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import nbformat
import pytest
from browsers import browser_page, needs_browser
from playwright.sync_api import expect

from lmlib import widgets

ROOT = Path(__file__).parents[1]
FIRST, SECOND = "01_cross_entropy_to_perplexity", "02_effective_vocabulary"
# With fewer frames than `make site` draws.
BUILD = "from scripts.website import __main__ as site, sliders; sliders.MOST_STOPS = 3; site.build(site.Path('site'))"

pytestmark = pytest.mark.xdist_group("site")


def commit(folder):
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.com commit -m test"):
        subprocess.run(["git", *command.split()], cwd=folder, check=True, capture_output=True)


@contextmanager
def serving(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for name in ("docs/static", "scripts/website"):
        shutil.copytree(ROOT / name, folder / name)
    (folder / "notebooks").mkdir()
    for name in (FIRST, SECOND):
        shutil.copy(ROOT / "notebooks" / f"{name}.ipynb", folder / "notebooks")
    (folder / "docs/conf.py").write_text(
        (ROOT / "docs/conf.py").read_text() + "suppress_warnings = ['myst.xref_missing']"
    )
    for name in ("README", "CHANGELOG", "docs/install", "docs/other"):
        (folder / f"{name}.md").write_text(f"# As committed\n$${'x + ' * 12}y$$\n")
    commit(folder)

    (folder / "README.md").write_text("# Private\n")
    shutil.copy(folder / "notebooks" / f"{FIRST}.ipynb", folder / "notebooks/Untitled.ipynb")
    subprocess.run([sys.executable, "-c", BUILD], cwd=folder, check=True)
    return folder / "site"


@pytest.fixture(scope="module")
def address(site):
    with serving(site) as address:
        yield address


def numbers(widget):
    return dict(zip(widget.locator("dt").all_inner_texts(), widget.locator("dd").all_inner_texts(), strict=True))


def drag_to_the_end(page, slider):
    slider.hover()
    page.mouse.down()
    track = slider.bounding_box()
    page.mouse.move(track["x"] + track["width"] + 5, track["y"] + track["height"] / 2, steps=5)
    page.mouse.up()


def test_only_what_is_committed_is_published(site):
    assert "As committed" in (site / "index.html").read_text(encoding="utf-8")
    assert sorted(path.stem for path in site.glob("notebooks/*")) == [FIRST, SECOND]


@needs_browser
def test_the_sliders_show_the_widgets_own_numbers_and_load_only_their_own_frames(site, address):
    with browser_page() as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"{address}/notebooks/{SECOND}.html")
        widget = page.locator(".lmlib-widget").first
        assert numbers(widget) == widgets.Flatness(flatness=0.4).numbers
        before = widget.locator("img").first.get_attribute("src")

        drag_to_the_end(page, widget.get_by_role("slider").first)
        expect(widget.locator("output").first).to_have_text("1.00")
        assert numbers(widget)["effective vocabulary"] == numbers(widget)["perplexity on the text"] == "10,000"
        widget.get_by_role("slider").nth(1).press("ArrowLeft")
        assert numbers(widget) == widgets.Flatness(size=5000, flatness=1).numbers
        after = widget.locator("img").first.get_attribute("src")
        assert (site / "notebooks" / after).read_bytes() != (site / "notebooks" / before).read_bytes()
    assert all(url.startswith((address, "data:")) for url in asked)
    assert len({url for url in asked if "/frames/" in url}) < len(list(site.glob("frames/02*/*"))) / 5


@needs_browser
def test_sliders_that_move_one_at_a_time_never_disagree_with_the_numbers(address):
    with browser_page() as page:
        page.goto(f"{address}/notebooks/{FIRST}.html")
        widget = page.locator(".lmlib-widget").first
        expect(page.locator(".lmlib-note a").first).to_have_attribute("href", "../docs/install.html")
        for slider in widget.get_by_role("slider").all():
            slider.press("Home")
            probs = [float(text) for text in widget.locator("output").all_inner_texts()]
            assert min(probs) == 1e-6
            assert numbers(widget) == widgets.TokenProbabilities(["word"] * len(probs), probs).numbers


@needs_browser
def test_a_prompt_can_be_chosen(address):
    with browser_page() as page:
        page.goto(f"{address}/notebooks/{SECOND}.html")
        widget = page.locator(".lmlib-widget").last
        widget.locator("select").select_option(label="the new york stock")
        assert float(numbers(widget)["effective vocabulary"]) < 2


@needs_browser
def test_after_going_back_the_thumb_and_the_picture_agree(address):
    with browser_page() as page:
        page.goto(f"{address}/notebooks/{SECOND}.html")
        slider = page.locator(".lmlib-widget input").first
        drag_to_the_end(page, slider)
        page.locator("article a", has_text="notebook 01").first.click()
        page.wait_for_url(f"**/{FIRST}.html")
        page.evaluate("setTimeout(() => history.back(), 200)")  # so that this call returns before its page is gone
        page.wait_for_function(f"location.href.includes('{SECOND}') && document.readyState == 'complete'")
        page.wait_for_timeout(300)  # a browser restores its forms after the load
        picture = page.locator(".lmlib-widget img").first.get_attribute("src")
        assert Path(picture).name.startswith(f"{slider.input_value()}-")


@needs_browser
@pytest.mark.parametrize("term", ["surprisal", "logarithm", "entropy", "geometric"])
def test_a_search_result_has_no_latex(address, term):
    with browser_page() as page:
        page.goto(f"{address}/search.html?q={term}")
        expect(page.locator(".search-summary")).to_contain_text("Search finished")
        expect(page.locator("p.context").first).to_contain_text(term, ignore_case=True)
        assert not any("\\" in text for text in page.locator("p.context").all_inner_texts())


@needs_browser
@pytest.mark.parametrize("width", [390, 1280])
@pytest.mark.parametrize("name", [FIRST, SECOND])
def test_nothing_scrolls_sideways(address, name, width):
    with browser_page(width=width) as page:
        page.goto(f"{address}/notebooks/{name}.html")
        expect(page.locator("div.math mjx-container").last).to_be_visible()
        too_wide = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.textContent)"
        assert page.locator("html, pre, .math-wrapper, div.math, div.math > *").evaluate_all(too_wide) == []
        boxes = [each.bounding_box() for each in page.locator(".lmlib-picture img, .lmlib-controls label").all()]
        assert boxes and all(box["x"] + box["width"] <= width and box["width"] > 300 for box in boxes)


@needs_browser
def test_a_formula_that_is_wider_than_the_page_shrinks_to_fit(address):
    with browser_page(width=390) as page:
        page.goto(f"{address}/docs/other.html")
        page.wait_for_function("document.querySelector('div.math').style.fontSize")
        assert 300 < page.locator("mjx-math").bounding_box()["width"] < 360


@pytest.mark.parametrize("page", ["there.html", "gone.html"])
def test_the_check_of_links_names_a_broken_one(tmp_path, page):
    shutil.copytree(ROOT / "docs/static", tmp_path / "docs/static")
    shutil.copy(ROOT / "docs/conf.py", tmp_path / "docs")
    (tmp_path / "notebooks").mkdir()
    for name in ("there.html", "docs/install.md", "docs/other.md"):
        (tmp_path / name).write_text("# A page\n")
    with serving(tmp_path) as address:
        (tmp_path / "README.md").write_text(f"# Front\n[a link]({address}/there.html)\n")
        cell = nbformat.v4.new_markdown_cell(f"# First\n[a link]({address}/{page})")
        nbformat.write(nbformat.v4.new_notebook(cells=[cell]), tmp_path / "notebooks/01.ipynb")
        commit(tmp_path)
        command = [sys.executable, "-m", "scripts.website", "--check-links"]
        environment = os.environ | {"PYTHONPATH": str(ROOT), "no_proxy": "127.0.0.1"}
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    said = result.stdout + result.stderr
    assert (result.returncode != 0, "gone.html" in said, "there.html" in said) == (*[page == "gone.html"] * 2, False)
