from playwright.sync_api import expect

from estimation import lessons
from tests.support.browser import IDLE, Dashboard, serving

# What the class sees: the step, whether it is revealed, and whether all of it is typeset.
ARRIVED = f"""([title, number, revealed]) => ({IDLE})()
    && document.querySelector('.strip h2 span')?.textContent === title
    && document.querySelector('.strip [aria-current]').textContent == number
    && !!document.querySelector('.answer') === revealed
    && !document.querySelector('.question') === revealed
    && !!document.querySelector('#figure .js-plotly-plot').data.length === revealed
    && [...document.querySelectorAll('.prose > div')].every(part => part.querySelector('svg'))"""
TROUBLE = """() => [...document.querySelectorAll('.notice, .prose [data-mjx-error]')]
    .map(element => element.dataset.mjxError ?? element.textContent).join('')"""


def test_a_clicker_walks_every_step_of_every_lesson(dashboard):
    page = dashboard.open("/lessons").page
    for entry in lessons.entries():
        title = entry.lesson.title
        page.locator(".shelf h2").get_by_text(title, exact=True).click()
        for number in range(1, len(entry.lesson.steps) + 1):
            for revealed in (False, True):
                page.wait_for_function(ARRIVED, arg=[title, number, revealed], timeout=30_000)
                assert page.evaluate(TROUBLE) == "", (title, number)
                page.keyboard.press("PageDown")
        page.get_by_role("link", name="All lessons").click()


def test_a_what_if_the_way_back_and_saving(dashboard):
    page = dashboard.open("/?lesson=gain&step=3&revealed=1").page
    before = dashboard.curves()
    dashboard.drag("assumed.R.y", 40)
    assert dashboard.curves() != before
    dashboard.press("Save as a step")
    expect(page.locator("dialog pre")).to_contain_text("experiment.assumed.R = [")
    dashboard.press("Close").press("Back to this step")
    assert dashboard.curves() == before

    dashboard.widget("assumed.R.y~").get_by_role("slider").focus()
    for _ in range(2):
        page.keyboard.press("PageUp")
    assert dashboard.link("step=2").endswith("/step?lesson=gain&step=2&revealed=1")
    page.get_by_role("link", name="Step 1").click()
    expect(page.locator(".question")).to_be_visible()
    page.go_back()
    expect(page.locator(".answer")).to_contain_text("Halfway")


def test_a_lecturers_text_stays_text(browser, tmp_path):
    words = r"<img src=/a.png> ![](/b.png) [link](/c) \(\href{/d}{e}\)"
    file = tmp_path / "mine.toml"
    file.write_text(
        f"title = '<b>Mine</b>'\n[[steps]]\ntitle = 'One'\nexperiment.scenario = 'random-walk'\n"
        f"answer = '{words} $![](/f.png) <img src=/g.png>$ and $x^2$'\n"
    )
    (tmp_path / "broken.toml").write_text("titel = 'Broken'")
    with serving("--port", "0", "--lessons", tmp_path) as address, browser.new_page() as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        dashboard = Dashboard(page, address).open("/lessons")
        expect(page.locator(".shelf .notice")).to_contain_text("broken.toml: unknown key 'titel'")
        page.get_by_role("link", name="<b>Mine</b>").click()
        expect(page.locator(".answer mjx-container")).to_have_count(2)
        expect(page.locator(".answer")).to_contain_text(words)
        assert not page.locator(".strip :is(img, b), .answer a").count()
        assert not [url for url in asked if url.endswith(".png")]

        file.write_text(file.read_text().replace("'One'", "'Changed'"))
        page.keyboard.press("PageDown")
        expect(page.locator(".strip h2")).to_contain_text("Changed")
        assert dashboard.faults == []


def test_moving_on_before_mathjax_has_arrived(dashboard):
    page, held = dashboard.page, []
    page.route("**/async-mathjax*", lambda route: held.append(route))
    dashboard.open("/?lesson=gain&step=3&revealed=1")
    expect(page.locator("#notes")).to_contain_text(r"\[")
    dashboard.follow("Lessons")
    expect(page.locator("#notes")).to_be_empty()
    page.go_back()
    expect(page.locator("#notes")).to_contain_text(r"\[")
    (script,) = held
    script.continue_()
    expect(page.locator("#notes")).not_to_contain_text(r"\[", timeout=30_000)
    expect(page.locator("#notes .mathematics svg").first).to_be_visible()
    assert dashboard.faults == []
