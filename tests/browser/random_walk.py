"""A monkey tester. It discovers pages and widgets in the DOM, so it also covers new ones."""

import json
import random
import re
import time
from contextlib import suppress

from playwright.sync_api import TimeoutError as PlaywrightTimeoutError

from nonstd.case.keys import compute_content_key

_WIDGET_TYPES = (
    "stSelectbox",
    "stMultiSelect",
    "stButtonGroup",
    "stRadio",
    "stCheckbox",
    "stNumberInput",
)
_WIDGET_SELECTOR = ", ".join(f"[data-testid={widget_type}]" for widget_type in _WIDGET_TYPES)
_DESCRIBE_WIDGET = """(widget) => {
    const key = widget.closest('[data-testid=stElementContainer]').className
        .match(/st-key-(?:live_)?(\\S+?)(?:--\\d+)?(?:\\s|$)/)?.[1];
    const readAll = (selector, read) => [...widget.querySelectorAll(selector)].map(read);
    const readInput = (input) => /radio|checkbox/.test(input.type) ? input.checked : input.value;
    const values = widget.dataset.testid === 'stMultiSelect'
        ? readAll('[data-tag]', (tag) => tag.ariaLabel)
        : [...readAll('button[data-selected]', (button) => button.innerText),
           ...readAll('input', readInput)];
    return { key, type: widget.dataset.testid, values };
}"""
# The page's text, without expanders and notices, whose state a reload resets.
_GET_PAGE_TEXT = """() => [...document.querySelectorAll(
    '[data-testid=stMain] :is([data-testid=stMarkdown], [data-testid=stHeading], '
    + '[data-testid=stMetric], .stAlert)')]
    .filter((element) => !element.closest('[data-testid=stExpander], .st-key-notices'))
    .map((element) => element.innerText.replaceAll('\\u2060', '')).join('\\n')"""
# These buttons discard the case, write files, or start minutes of work.
_EXCLUDED_BUTTONS = re.compile("Clear|Download|Save the|Keep this|Remove|Run")
_TIMEOUT_SECONDS = 30


class RandomWalk:
    """Performs random actions in two tabs, and checks invariants after each.

    `query_server(example_name)` returns the workspace's case, choices and version stamp. An action
    returns the keys of the choices that it may change, or None if it may change anything.
    """

    def __init__(self, session, seed, query_server, check_values, upload_paths):
        self.tabs = [session, session.open_tab()]  # the first is the active one
        self.random, self.log = random.Random(seed), []
        self.query_server, self.check_values = query_server, check_values
        self.upload_paths = list(upload_paths)
        self.unvisited_pages = []
        self.widget_values = {}  # by (workspace state, widget key)
        self.has_unsubmitted_input = [False, False]  # for each tab

    @property
    def session(self):
        return self.tabs[0]

    @property
    def page_name(self):
        return self.session.page.url.split("/")[3].partition("?")[0] or "home"

    @property
    def example_name(self):
        match = re.search(r"example=(\w+)", self.session.page.url)
        return match and match[1]

    def run_step(self):
        weights = {
            self.open_page: 4,
            self.change_widget: 9,
            self.use_popover: 4,
            self.toggle_expander: 2,
            self.click_button: 3,
            self.click_word: 1,
            self.reload_page: 2,
            self.switch_tab: 3,
            self.upload_file: 0.5,
        }
        (action,) = self.random.choices(list(weights), list(weights.values()))
        self.log.append(f"{self.page_name}: {action.__name__}")
        example_name, (old_case, old_choices) = self.example_name, self.get_state()
        allowed_keys = action()
        self.wait_for_current_render()
        case, choices, _ = self.query_server(example_name)
        if allowed_keys is not None:
            changed_keys = {
                key for key in {*old_choices, *choices} if old_choices.get(key) != choices.get(key)
            }
            assert changed_keys <= allowed_keys, f"Unexpected change of {changed_keys}"
            assert allowed_keys or case == old_case, "Unexpected change of the case"
            if allowed_keys and not changed_keys and case == old_case:
                self.has_unsubmitted_input[0] = True
        self.wait_until(self.check_page)

    def open_page(self):
        """Sample the pages without replacement."""
        if not self.unvisited_pages:
            links = self.session.page.get_by_test_id("stSidebarNavLink")
            titles = [text.splitlines()[-1] for text in links.all_inner_texts()]
            self.unvisited_pages = self.random.sample(titles, len(titles))
        title = self.unvisited_pages.pop()
        self.log[-1] += f" {title}"
        self.session.open_page(title)
        return set()

    def change_widget(self, container=None):
        widget = self.sample_element((container or self.session.main).locator(_WIDGET_SELECTOR))
        if widget is None:
            return set()
        description = widget.evaluate(_DESCRIBE_WIDGET)
        self.log[-1] += f" {description['key']}"
        if description["type"] in ("stSelectbox", "stMultiSelect"):
            if self.click_random(widget.get_by_role("combobox", disabled=False)):
                options = self.session.page.get_by_role("option")
                with suppress(PlaywrightTimeoutError):
                    options.first.wait_for(timeout=3000)
                self.click_random(options.filter(has_not_text="Select all"))
                if description["type"] == "stMultiSelect":
                    self.session.page.keyboard.press("Escape")
        else:
            selector = (
                "button[data-variant]:enabled, [data-testid^=stNumberInputStep]:enabled, "
                "label:has(input:enabled)"
            )
            self.click_random(widget.locator(selector))
        return {description["key"]}

    def use_popover(self):
        allowed_keys, page = set(), self.session.page
        if self.click_random(page.get_by_test_id("stPopoverButton").filter(has_not_text="Clear")):
            self.wait_for_current_render()
            self.wait_until(self.check_widgets)
            if self.random.random() < 0.6:
                allowed_keys = self.change_widget(page.get_by_test_id("stPopoverBody"))
                self.session.wait_until_idle()
            for _ in range(2):
                page.keyboard.press("Escape")
        return allowed_keys

    def toggle_expander(self):
        self.click_random(self.session.main.locator("summary"))
        return set()

    def click_button(self):
        buttons = self.session.main.locator(":is(.stButton, .stFormSubmitButton) button:enabled")
        self.click_random(buttons.filter(has_not_text=_EXCLUDED_BUTTONS))

    def click_word(self):
        self.click_random(self.session.main.locator(".nonstd-text mark[role=button]"))

    def reload_page(self):
        expected_text = self.session.page.evaluate(_GET_PAGE_TEXT)

        def check_text():
            assert self.session.page.evaluate(_GET_PAGE_TEXT) == expected_text, "Changed by reload"

        self.session.page.reload()
        self.session.wait_until_idle()
        if not self.has_unsubmitted_input[0]:
            self.wait_until(check_text)
        self.has_unsubmitted_input[0] = False
        return set()

    def switch_tab(self):
        self.tabs.reverse()
        self.has_unsubmitted_input.reverse()
        return set()

    def upload_file(self):
        if self.upload_paths:
            self.session.open_page("Home")
            self.session.upload_files(self.upload_paths.pop(0))

    def check_page(self):
        self.check_widgets()
        main_text = self.session.page.evaluate(_GET_PAGE_TEXT)
        sidebar_text = self.session.page.get_by_test_id("stSidebar").inner_text()
        self.check_values(self.page_name, main_text, sidebar_text, *self.get_state())

    def check_widgets(self):
        """Check that each widget's value is a function of the page, the case and the choices."""
        if self.has_unsubmitted_input[0]:
            return
        case, choices = self.get_state()
        case_key = compute_content_key((case.known, case.questioned, case.edits, case.settings))
        state = (self.page_name, case_key, json.dumps(choices, sort_keys=True))
        widgets = self.session.page.locator(_WIDGET_SELECTOR)
        for widget in widgets.evaluate_all(f"(widgets) => widgets.map({_DESCRIBE_WIDGET})"):
            if key := widget["key"]:
                expected = self.widget_values.setdefault((state, key), widget["values"])
                assert widget["values"] == expected, f"{key}: {widget['values']} != {expected}"
                if widget["type"] == "stNumberInput" and choices.get(key) is not None:
                    assert float(expected[0]) <= choices[key], f"{key} shows {expected}"

    def wait_for_current_render(self):
        """Wait until the active tab has rendered the workspace's current version."""

        def check_stamp():
            stamp = self.query_server(self.example_name)[2]
            assert self.session.page.locator(f"i.{stamp}").count(), "The tab is outdated"

        self.session.wait_until_idle()
        self.wait_until(check_stamp)
        self.session.wait_until_idle(stable_seconds=0)

    def wait_until(self, check):
        """Retry `check` until it passes, since a change reaches the other tab after a delay."""
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            with suppress(AssertionError):
                return check()
            self.session.wait_until_idle()
        return check()

    def sample_element(self, locator):
        visible = locator.filter(visible=True)
        return visible.nth(self.random.randrange(count)) if (count := visible.count()) else None

    def click_random(self, locator):
        """Click a random visible match of `locator`, and return whether that succeeded."""
        if (element := self.sample_element(locator)) is not None:
            with suppress(PlaywrightTimeoutError):
                self.log[-1] += f" {element.inner_text(timeout=5000)[:40]!r}"
                element.click(timeout=5000)
                return True
        return False

    def get_state(self):
        return self.query_server(self.example_name)[:2]
