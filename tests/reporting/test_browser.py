import dataclasses
import json
import shutil

import pyarrow as pa
import pytest
from playwright.sync_api import expect, sync_playwright

import viewsel
from viewsel.runs.view_table import save_views

MARKUP = "</script><img src=x onerror=alert(1)>&amp;\"'"
OFFLINE_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=[*OFFLINE_FLAGS, "--disable-sync"]
        )
        yield browser.new_page()
        browser.close()


def test_pages_render_in_a_browser_without_errors_or_network_requests(page, sweep, study):
    for run in (sweep / "match", sweep / "rand"):
        views = viewsel.load_views(run / "views.parquet")
        rows = views.rows.drop_columns("room_type").append_column("room_type", pa.array([MARKUP] * 30))
        save_views(dataclasses.replace(views, rows=rows), run / "views.parquet")
    manifest = json.loads((run / "manifest.json").read_text())
    manifest |= {
        "skipped_scenes": [{"scene_id": MARKUP, "reason": MARKUP}],
        "unlabelled_objects": {MARKUP: 1},
    }
    (run / "manifest.json").write_text(json.dumps(manifest))
    run = run.rename(sweep / "<u>rand")
    frames = [path.stem for path in study.examples.path.glob("label/*")]
    (study.examples.path / "room_types.csv").write_text(
        "\n".join(["frame,room_type", *(f"{name},{MARKUP}" for name in frames)])
    )
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))  # reports blocked requests, among others

    def assert_page_shows(*texts):
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.evaluate("Promise.all([...document.images].map((image) => image.decode()))")
        assert page.evaluate(
            "document.images.length && [...document.images].every((image) => image.naturalWidth)"
        )
        assert all(text in page.inner_text("body") for text in texts) and not page.locator("u").count()

    pages = [viewsel.report(viewsel.Job(out=out)).as_uri() for out in (run, sweep)]
    page.goto(pages[0])
    assert_page_shows(f"{MARKUP}: {MARKUP}", f"{MARKUP} (1)", "<u>rand", "Layout distance")
    assert page.locator(".plan circle").count() > 5 and page.locator("figure h3").first.inner_text() == MARKUP
    page.goto(pages[1])
    assert_page_shows("<u>rand", "match is closest")

    pages.append(viewsel.make_study(study).as_uri())
    page.goto(pages[2])
    page.click("#start")
    page.locator("#views button").nth(3).click()
    page.keyboard.press("1")
    page.reload()
    expect(page.locator("[aria-pressed=true]")).to_have_count(2)
    assert_page_shows("Round 1 of 30", MARKUP)
    page.evaluate(PICK_WHITE_VIEWS_SCRIPT)
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(study.out / "answers" / download.value.suggested_filename)
    pick_rates = viewsel.tally_study(study).pick_rates
    assert [(rate.method, rate.share) for rate in pick_rates] == [("match", 1), ("rand", 0)]
    assert sum(rate.shown for rate in pick_rates) == 150
    assert {url for url in requests if not url.startswith(("data:", "blob:"))} == set(pages) and not errors


PICK_WHITE_VIEWS_SCRIPT = """async () => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  while (!document.getElementById("round").hidden) {
    for (const button of document.querySelectorAll("#views button")) {
      await button.firstChild.decode();
      canvas.drawImage(button.firstChild, 0, 0);
      if (canvas.getImageData(0, 0, 1, 1).data[0] > 127 !== (button.ariaPressed === "true")) button.click();
    }
    document.getElementById("next").click();
  }
}"""
