"""The explorers in a real JupyterLab."""

from playwright.sync_api import expect

import varsplit as vs
from varsplit.explorers.kit import Switch, assets

SLOW = 60_000


def assert_shows(root, frame):
    expect(root.locator(".vs-sentence")).to_have_text(frame.sentence, timeout=SLOW)
    expect(root.locator(".vs-facts b")).to_have_text(list(frame.facts.values()), timeout=SLOW)


def test_every_explorer_runs_in_jupyterlab(browser, jupyterlab):
    calls = [f"vs.explorers.{name}()" for name in vs.explorers.__all__]
    calls.append("vs.explorers.separation(m=7, subjects=33, icc=0.15, total=2)")
    jupyterlab.write("explorers.ipynb", ["import varsplit as vs", *calls])
    trouble = []
    with browser.new_page() as page:
        jupyterlab.open(page, "explorers.ipynb")
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda sent: sent.url.startswith((jupyterlab.url, "blob:")) or trouble.append(sent.url))
        jupyterlab.run_all(page)
        for number, call in enumerate(calls, start=1):
            explorer = eval(call)
            root = page.locator(".jp-CodeCell").nth(number).locator(".vs-explorer")
            expect(root.locator(".vs-chart svg")).to_have_count(len(explorer.panels), timeout=SLOW)
            assert_shows(root, explorer.frame())
            picture, setting = root.locator(".vs-panels").inner_html(), {}
            for control in explorer.controls:
                if isinstance(control, Switch):
                    root.get_by_text(control.labels[-1], exact=True).last.dispatch_event("click")
                elif explorer.own_numbers:
                    root.get_by_role("textbox", name=control.label, exact=True).fill(str(control.values[-1]))
                else:
                    root.get_by_role("slider", name=control.label, exact=True).press("End")
                setting[control.name] = control.values[-1]
            assert_shows(root, explorer.frame(**setting))
            assert root.locator(".vs-panels").inner_html() != picture
            label, preset = list(explorer.presets.items())[-1]
            root.locator(".vs-presets").get_by_text(label, exact=True).press("Enter")
            assert_shows(root, explorer.frame(**setting | preset))

        root.get_by_text("Pin this design").press("Enter")
        root.get_by_text("Reset").press("Enter")
        assert_shows(root, explorer.frame())
        expect(root.locator(".vs-pinned")).to_contain_text("2 subjects × 50 measurements, ICC 0.9")
    assert not trouble


def test_a_view_that_starts_slowly_still_follows_its_controls(browser, jupyterlab):
    slow_start = "View._esm = 'await new Promise(done => setTimeout(done, 2500));' + View._esm"
    source = f"import varsplit as vs\nfrom varsplit.explorers.kit.notebook import View\n{slow_start}"
    jupyterlab.write("slow.ipynb", [source, "vs.explorers.pseudoreplication()"])
    with browser.new_page() as page:
        jupyterlab.open(page, "slow.ipynb")
        jupyterlab.run_all(page)
        root = page.locator(".vs-explorer")
        expect(root.locator(".vs-chart svg")).to_have_count(2, timeout=SLOW)
        root.get_by_text("Many stems").click()
        assert_shows(root, vs.explorers.pseudoreplication().frame(icc=0.3, stems=20))


def test_a_sliders_readout_cannot_be_typed_in(browser, jupyterlab):
    jupyterlab.write("readout.ipynb", ["import varsplit as vs", "vs.explorers.pseudoreplication()"])
    with browser.new_page() as page:
        jupyterlab.open(page, "readout.ipynb")
        jupyterlab.run_all(page)
        expect(page.locator(".vs-chart svg")).to_have_count(2, timeout=SLOW)
        readout = page.locator(".vs-explorer .widget-readout").first
        shown = readout.inner_text()
        readout.click()
        page.keyboard.type("77")
        expect(readout).to_have_text(shown)


def test_the_drawing_script_is_kept_between_runs_where_it_can_be(tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr(assets.vl_convert, "javascript_bundle", lambda code: made.append(code) or "// μ\n")
    (tmp_path / "file").touch()
    for folder, bundlings in ("cache", 1), ("cache", 1), ("file/cache", 2):
        monkeypatch.setattr(assets, "user_cache_path", lambda *_, folder=folder, **__: tmp_path / folder)
        assert assets.vega.__wrapped__() == "(() => {// μ\n})();"
        assert len(made) == bundlings
