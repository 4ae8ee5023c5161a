"""Chromium on a live server. Any console error, or any request to another host, fails the test."""

import os
import shutil
import threading
from urllib.parse import urljoin

import pytest
import waitress
from django.core.wsgi import get_wsgi_application
from playwright.sync_api import expect, sync_playwright

# Playwright keeps an event loop in the main thread, which Django would detect as an async context.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
expect.set_options(timeout=20_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.browser)


@pytest.fixture(scope="session")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="session")
def server_url(django_db_setup):
    """The base URL of a Waitress server that uses the test database."""
    server = waitress.create_server(get_wsgi_application(), host="127.0.0.1", port=0)
    threading.Thread(target=server.run, daemon=True).start()
    return f"http://127.0.0.1:{server.effective_port}"


@pytest.fixture
def browser_errors():
    """Page errors, console errors and cross-origin requests. A test that expects one clears the list."""
    errors = []
    yield errors
    assert errors == []


@pytest.fixture
def open_page(browser, browser_errors):
    """A function that opens `url` in a new browser context and returns the page."""
    contexts = []

    def open_url(url, session_key=None, **options):
        origin = "/".join(url.split("/")[:3])
        context = browser.new_context(base_url=origin, **options)
        contexts.append(context)
        context.set_default_timeout(20_000)
        if session_key:
            context.add_cookies([{"name": "sessionid", "value": session_key, "url": origin}])
        page = context.new_page()
        page.on("pageerror", lambda error: browser_errors.append(str(error)))
        page.on("console", lambda message: message.type == "error" and browser_errors.append(message.text))
        allowed_prefixes = (origin, "blob:", "data:")
        page.on(
            "request",
            lambda request: request.url.startswith(allowed_prefixes) or browser_errors.append(request.url),
        )
        page.goto(url)
        return page

    yield open_url
    for context in contexts:
        context.close()


@pytest.fixture
def visit_as(transactional_db, server_url, login_as, open_page):
    """A function that opens `path` logged in as the user `name`, or anonymously if `name` is None."""

    def open_as_user(name, path, **options):
        session_key = name and login_as(name).session.session_key
        return open_page(urljoin(server_url, path), session_key, **options)

    return open_as_user
