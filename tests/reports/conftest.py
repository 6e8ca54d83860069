import shutil

import pytest

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
QUIET += "--disable-component-update --disable-sync"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or pytest.skip("there is no chromium program")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET.split())


@pytest.fixture
def profile(browser):
    """One user's browser, whose tabs share their storage. No page may fail or use the network."""
    profile, problems = browser.new_context(), []
    profile.on("weberror", lambda failure: problems.append(failure.error))
    profile.on(
        "request",
        lambda request: (
            request.url.startswith(("file:", "data:", "blob:")) or problems.append(request)
        ),
    )
    yield profile
    profile.close()
    assert not problems


@pytest.fixture
def page(profile):
    return profile.new_page()
