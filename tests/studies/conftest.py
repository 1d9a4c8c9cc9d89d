import shutil

import pytest

OVERFLOWING = """[...document.querySelectorAll("html, table, .ranked, .tile, pre, .sideways, .main-svg")]
  .filter((each) => !(each.closest(".sideways")?.querySelector("[style*=min-width]")
    && matchMedia("screen").matches))
  .filter((each) => Math.max(each.getBoundingClientRect().right, each.scrollWidth) > innerWidth + 1
    || each.getBoundingClientRect().right > each.closest("figure")?.getBoundingClientRect().right + 1)
  .map((each) => each.closest("figure")?.querySelector("h3").textContent ?? each.tagName)"""
SMALLEST_TYPE = """Math.min(...[...document.querySelectorAll("main *")]
  .filter((each) => each.checkVisibility() && [...each.childNodes].some((node) => node.nodeValue?.trim()))
  .map((each) => parseFloat(getComputedStyle(each).fontSize) * (each.getScreenCTM?.() ? Math.hypot(
    each.getScreenCTM().a, each.getScreenCTM().b) : each.currentCSSZoom)))"""
IS_DARK = "parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128"
IS_DRAWN = "[...document.querySelectorAll('.plot')].every((plot) => plot.layout?.width === plot.clientWidth)"


@pytest.fixture(scope="module")
def playwright():
    """Closed after each module, since Playwright keeps an event loop running in the tests' thread."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def browser(request, playwright):
    """Chromium, or the program that a test names as this fixture's parameter."""
    name = getattr(request, "param", "chromium")
    if not (program := shutil.which(name)):
        pytest.skip(f"{name} is not on PATH")
    engine, channel = (
        (playwright.chromium, None) if name == "chromium" else (playwright.firefox, "moz-firefox")
    )
    with engine.launch(executable_path=program, channel=channel) as launched:
        yield launched


@pytest.fixture
def browse(browser):
    """`browse(url)` opens a page. The test fails on a console error, a dialog or a request to elsewhere."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.set_default_timeout(90_000)
    faults, allowed = [], []

    def open_page(url, expected=()):
        allowed.extend(expected)
        home = "/".join(url.split("/")[:3]) + "/" if url.startswith("http") else url

        def refuse(route):
            faults.append(f"request for {route.request.url}")
            route.abort()

        page = context.new_page()
        page.route(lambda wanted: not wanted.startswith(home), refuse)
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(f"dialog {dialog.message}"), dialog.dismiss()))
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert not [fault for fault in faults if not any(each in fault for each in allowed)]


@pytest.fixture
def check_layout():
    """On a desktop, a dark phone and paper: nothing overflows, and printed type is at least 9 pt."""

    def check(page):
        for width, scheme in (1280, "light"), (360, "dark"):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            page.wait_for_function(f"() => {IS_DRAWN}")
            assert not page.evaluate(OVERFLOWING), width
            assert page.evaluate(IS_DARK) == (scheme == "dark")
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 688, "height": 1000})  # A4 within its margins.
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert not page.evaluate(OVERFLOWING) and not page.evaluate(IS_DARK)
        assert page.evaluate(SMALLEST_TYPE) >= 11.99
        page.emulate_media(media="screen", color_scheme="light")
        page.set_viewport_size({"width": 1280, "height": 800})
        page.wait_for_function(f"() => {IS_DRAWN}")

    return check
