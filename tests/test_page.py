"""The report, in a real browser."""

import io
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, jpeg, write
from playwright.sync_api import expect, sync_playwright
from test_report import DEMO, HOSTILE

from captionlab.jobs.graph import Graph
from captionlab.jobs.layout import Layout
from captionlab.pipeline.runner import bring_up_to_date
from captionlab.pipeline.settings import load_study
from captionlab.report.results import select

REPORT = ROOT / "docs/demo-report.html"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or trouble.append(request.url))
    page.goto(REPORT.as_uri())
    yield page
    page.close()
    assert not trouble


def saved(page, link):
    with page.expect_download() as download:
        page.click(link)
    return Path(download.value.path()).read_text()


def shown_scores(page):
    return [float(text) for text in page.locator("#cards .score").all_inner_texts()]


def test_the_committed_page_has_the_present_scripts_and_style():
    text = REPORT.read_text()
    for part in [*(folder := ROOT / "src/captionlab/report").glob("page.*.js"), folder / "page.css"]:
        assert part.read_text().strip() in text, f"Copy a new demo report to {REPORT}: {part.name} has changed."


def test_the_findings_are_the_tables_and_link_to_them(page):
    board = select(pd.read_csv(DEMO / "tables/leaderboard.csv"), split="test", metric="cider", dataset="shop")
    best, verdicts = board.loc[board["value"].idxmax()], pd.read_csv(DEMO / "tables/claims.csv")["verdict"]
    text = page.inner_text(".findings")
    assert f"{best['system']} has the highest CIDEr of {len(board)} systems, {best['value']:.2f}" in text
    assert f"Of {len(verdicts)} tests of the papers' claims, {(verdicts == 'reproduced').sum()} held" in text
    for link in page.locator(".findings a").all():
        link.click()
        expect(page.locator(link.get_attribute("href"))).to_be_in_viewport()
    expect(page.locator("#leaderboard table")).to_be_visible()


def test_a_table_sorts_by_keyboard_and_is_taken_away(page):
    header = page.locator("#diffusion th", has_text="CIDEr")
    column = header.evaluate("cell => cell.cellIndex") + 1
    cells = page.locator(f"#diffusion tbody tr > :nth-child({column})")
    before = cells.all_inner_texts()
    header.locator("button").press("Enter")
    values = [float(text.split()[0]) for text in cells.all_inner_texts()]
    assert values == sorted(values, reverse=True) and cells.all_inner_texts() != before
    page.go_back()
    assert cells.all_inner_texts() == before

    table = pd.read_csv(io.StringIO(saved(page, "#gap_closed a[download$=csv]"))).set_index("Method")
    tidy = select(pd.read_csv(DEMO / "tables/gap_closed.csv"), metric="cider").set_index("method")
    for ours, theirs in (("CIDEr", "value"), ("CIDEr low", "low")):
        assert table[ours].to_dict() == pytest.approx(tidy[theirs].to_dict(), abs=6e-4)
    assert saved(page, "#gap_closed a[download$=tex]") == (DEMO / "tables/gap_closed.tex").read_text()


def test_on_a_phone_and_on_paper_no_column_hides_unannounced(page):
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    expect(page.locator("#fusion .more")).to_be_visible()
    page.locator("#fusion .scroll").evaluate("box => box.scrollLeft = 9999")
    expect(page.locator("#fusion .more")).to_be_hidden()
    assert page.locator("#fusion tbody th").first.bounding_box()["x"] >= 0

    page.set_viewport_size({"width": 716, "height": 1000})
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    rights = page.locator("table").evaluate_all("tables => tables.map(table => table.getBoundingClientRect().right)")
    assert min(rights) > 0 and max(rights) <= 716


def test_dark_mode_follows_the_system(page):
    colours = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.append(int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]))
    assert colours[0] > 200 and colours[1] < 50


def test_the_gallery_searches_one_systems_whole_words_and_sorts_by_score(page):
    scores = select(pd.read_parquet(DEMO / "scores/test-mhcg.parquet"), dataset="album")
    own, other = (select(scores, system=name).set_index("image") for name in ("mhcg-shop", "mhcg-album"))
    page.select_option("#system", "mhcg-shop")
    page.fill("#search", "GREEN")
    assert page.inner_text("#found").startswith(f"{own['caption'].str.contains(r'\bgreen\b').sum()} of {len(own)}")
    page.fill("#search", "gree")
    assert page.inner_text("#found").startswith("0 of")
    page.go_back()  # Both searches at once.
    assert page.input_value("#search") == "" and page.input_value("#system") == "mhcg-shop"

    page.select_option("#order", "lowest")
    assert shown_scores(page) == sorted(own["cider"].round(2))[:24]
    page.click("#next")
    assert shown_scores(page) == sorted(own["cider"].round(2))[24:48]
    page.select_option("#versus", "mhcg-album")
    page.select_option("#order", "behind")
    page.reload()
    first, second = shown_scores(page)[:2]
    assert first - second == pytest.approx((own["cider"] - other["cider"]).min(), abs=0.011)


def test_the_replay_and_its_controls_agree_after_back(page):
    turns = select(pd.read_parquet(DEMO / "scores/turns-mhcg.parquet"), image=page.input_value("#played"))
    page.focus("#later")
    for _ in range(2):
        page.keyboard.press("Enter")
    for number in (3, 2, 1):
        expect(page.locator("#shown-round")).to_contain_text(f"Round {number} of")
        assert page.locator(".turn dd:last-child").all_inner_texts() == list(select(turns, round=number)["proposal"])
        assert page.locator(".turn .accepted").count() == select(turns, round=number)["accepted"].sum()
        if number > 1:
            page.go_back()


def test_its_saved_settings_are_the_study(page):
    settings = write("again.yaml", saved(page, "a[download='demo.yaml']"))
    again, demo = (load_study([path]).every_system for path in (settings, ROOT / "params.yaml"))
    assert again == demo and "--configfile demo.yaml" in page.inner_text("#command")


def test_text_stays_text_and_groups_are_scored(page):
    groups, rows = [HOSTILE, HOSTILE, "猫", "猫"], []
    for number in range(6):
        write(f"d/{number}.jpg", jpeg(number))
        split, caption = (["test"] * 4 + ["val", "train"])[number], f"thing {number} of sort {number // 2}"
        rows.append({"file": f"{number}.jpg", "caption": caption, "split": split, "category": (groups * 2)[number]})
    pd.DataFrame(rows).to_csv("d/captions.csv", index=False)
    write("said.json", {row["file"]: row["caption"] if row["category"] == "猫" else HOSTILE for row in rows[:4]})
    dataset = {"format": "table", "path": str(Path("d").resolve()), "annotations": "captions.csv", "note": HOSTILE}
    study = {
        "name": "s",
        "datasets": {"d": dataset},
        "outside": {"mine": "said.json"},
        "scoring": {"leaderboard": ["cider"]},
    }
    graph = Graph(Layout(load_study([write("params.yaml", study)])))
    for job in graph.needed_for(graph.jobs["report"]):
        bring_up_to_date(job)

    page.goto(Path("results/s/report.html").resolve().as_uri())
    assert page.locator("script").count() == 2 and "mine has a CIDEr of" in page.inner_text(".findings")
    by_group = dict(
        zip(
            *(page.locator(f"#groups1 tbody {cell}").all_inner_texts() for cell in ("th", "td:last-child")), strict=True
        )
    )
    assert {name: float(text.split()[0]) for name, text in by_group.items()} == {HOSTILE: 0, "猫": 10}
    page.select_option("#group", HOSTILE)
    page.fill("#search", "[a](b)")
    assert page.locator("#cards dt:first-child + dd").all_inner_texts() == [HOSTILE] * 2
