"""The manual leads only to what exists."""

import re

import pytest
from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_page_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"


def test_the_architecture_page_names_each_folder_of_the_core_in_order_and_only_real_sources():
    text = (ROOT / "docs/architecture.md").read_text()
    layers = re.findall(r"LAYERS := (?:\$\S+ )?(.*)", (ROOT / "Makefile").read_text())
    assert re.findall(r"^\| `(\w+)/` ", text, re.MULTILINE) == " ".join(layers).split()
    sources = re.findall(r"`([a-z_/]+\.[ch])`", text)
    assert sources
    for source in sources:
        assert (ROOT / source).exists() or (ROOT / "common" / source).exists(), source
