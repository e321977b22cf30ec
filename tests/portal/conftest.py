"""Servers on loopback, a browser, and clients that call the application in this process."""

from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

import oddstar
from oddstar.portal.access import Access
from oddstar.portal.app import create_app
from oddstar.portal.server import Server
from oddstar.portal.session import Served
from tests.portal.browsing import Visit, chromium, opening_on

expect.set_options(timeout=30_000)  # For a busy machine.


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser):
    """``visit(url)`` opens Spectra in a fresh profile. Any fault on any page fails the test."""
    visits = []

    def open_page(url, like=None, tab="spectra", **options):
        context = (
            like.page.context
            if like
            else browser.new_context(viewport={"width": 1280, "height": 720}, **options)
        )
        visits.append(Visit(context, opening_on(tab, url) if tab else url))
        return visits[-1]

    yield open_page
    faults = [fault for one in visits for fault in one.faults]
    for context in browser.contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="session")
def atlas(simulated_atlas_path):
    return oddstar.open(simulated_atlas_path, read_only=True)


@pytest.fixture(scope="session")
def public_url(simulated_atlas_path):
    """A read-only portal of the shared simulated atlas."""
    with Server(simulated_atlas_path, Access(read_only=True)) as server:
        yield server.url


@pytest.fixture
def start_server():
    with ExitStack() as stack:
        yield lambda path, **access: stack.enter_context(Server(path, Access(**access)))


@pytest.fixture
def owner(start_server, visit, writable_atlas_path):
    """The page of a portal that may change its own copy of the atlas."""
    return visit(start_server(writable_atlas_path).link)


@pytest.fixture
def connect():
    """``connect(path, **access)`` is the owner's client of an application that listens nowhere."""
    with ExitStack() as stack:

        def client(path, **access):
            rules = Access(**access)
            app = create_app(Served(path, rules), rules)
            token = {"authorization": f"Bearer {rules.token}"}
            return stack.enter_context(TestClient(app, base_url="http://127.0.0.1:8642/api/", headers=token))

        yield client
