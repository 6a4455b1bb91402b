"""The report's page, in a real browser. After each test it must have asked for nothing and logged
nothing."""

import os
import shutil
from pathlib import Path

import pytest
from support import BUILD, array_saves, ckptsafe, log, run
from support.browser import chromium
from support.long_runs import diverge, long_history, train


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def show(browser):
    def show(directory="out", **options):
        ckptsafe("-C", directory, "report", "-o", "page.html")
        return browser.open("page.html", **options)

    yield show
    browser.assert_quiet()


def paste(command):
    os.makedirs("elsewhere", exist_ok=True)
    run("bash", "-c", command, env={"PATH": f"{BUILD}:{os.environ['PATH']}"}, cwd="elsewhere")


def picked(page):
    return int(page.text("#picked h2").removeprefix("Version "))


def choose(page, select, index):
    page.each(select, f"(e.selectedIndex = {index}, e.dispatchEvent(new Event('change')))")


def count_marks(page, kind):
    return "".join(page.each(f"#chart [data-mark='{kind}']", "e.getAttribute('d')")).count("M")


def test_a_diverged_run_says_so_first_and_its_command_goes_back_to_the_last_good_version(show):
    diverge()
    page = show()
    assert page.text("#headline") == "The run diverged at step 1,100"
    assert page.each("#landmarks strong") == [f"v{n} (step {n * 100:,})" for n in (15, 10, 10)]
    assert "best, last good: v10" in page.each("#chart text")
    assert page.each("#log", "e.checked") == [True]
    assert (count_marks(page, "NaN"), count_marks(page, "beyond")) == (2, 1)
    healthy = page.each("#chart .curve.line:not(.dots)", "e.getBBox().height")[0]
    assert healthy > 30, "the divergence has flattened the rest"
    assert page.each("#layers tr:has(.non-finite) th") == ["b"]
    assert "4 tensors in 14 of 15 versions" in page.text("#layers")

    paste(page.text("#verdict code"))
    assert log("out")[0]["source"] == 10
    assert show().text("#headline") == "The run is healthy again, after a rollback"


def test_a_spike_is_a_warning_until_the_run_comes_back_from_it(show):
    train("epochs(1, [None] * 10 + [9])")
    assert show().text("#headline").startswith("A spike began at step 1,100")
    train("epochs(12, [None] * 3)")
    page = show()
    assert page.text("#headline") == "The run is healthy"
    assert count_marks(page, "spike") == 1 and "The run came back from it." in page.text("#events")


def test_any_numbers_make_a_chart_with_a_scale(show):
    train("""
        rows = zip([-1.7e308, 1.7e308, 0], [1e-300, 1, 1e300], [1, 1 + 1e-9, 1], [-3, -2, -1e9])
        for epoch, row in enumerate(rows):
            scalars = {f"{name}_score": value for name, value in zip("abcd", row)}
            keep("out/model.safetensors", {"w": [1]}, epoch=epoch, zero_score=0, **scalars)
    """)
    page = show()
    assert len(page.each("#series option")) == 6
    for index in range(6):
        choose(page, "#series", index)
        ticks = page.each("#chart text[text-anchor='end']")
        assert len(set(ticks)) == len(ticks) >= 2 and "NaN/Inf" not in ticks, index


SET = """
def checkpoint(epoch, whole=True):
    epochs(epoch, [None])
    if not whole:
        half_save("out/optimizer.pt", epoch), die()
    save("out/optimizer.pt", epoch)
"""


def test_branches_crashes_recoveries_and_rollbacks_are_marked(show):
    train(SET + "for epoch in range(1, 8): checkpoint(epoch, epoch < 7)", status=-9)
    page = show()
    assert page.text("#headline") == "The live checkpoint is incomplete"
    assert "v7 (step 700) was not saved whole: it lacks optimizer.pt." in page.text("#verdict")
    paste(page.text("#verdict code"))
    ckptsafe("-C", "out", "rollback", "v3")
    train(SET + "load('out/optimizer.pt')\nfor epoch in 4, 5: checkpoint(epoch)")

    page = show()
    assert [count_marks(page, kind) for kind in ("crash", "recovery", "rollback")] == [1, 1, 1]
    assert page.each("#events .badge") == ["new launch", "rollback", "recovery", "crash"]
    assert "Went back from v6 (step 600) to v3 (step 300)." in page.text("#events")
    assert "rollback to v3" in page.each("#chart text")
    strokes = "e.getAttribute('d').split('L').length - 1"
    assert page.each("#chart .curve.line:not(.dots)", strokes) == [4]
    assert page.each("#chart .curve.left.dashed", strokes) == [4]


def test_all_of_it_works_by_keyboard(show):
    diverge()
    page = show()
    reached = []
    while len(reached) < 100 and "older" not in reached:
        page.press("Tab")
        reached += page.each(":focus", "e.id")
        assert page.each(":focus", "getComputedStyle(e).outlineStyle") == ["solid"]
    assert {"theme", "series", "axis", "log", "chart", "find", "older"} <= set(reached)
    roles = {"button", "slider", "combobox", "checkbox", "searchbox"}
    tree = page.call("Accessibility.getFullAXTree")["nodes"]
    controls = [node for node in tree if node.get("role", {}).get("value") in roles]
    assert len(controls) > 30 and all(node["name"]["value"] for node in controls)

    page.each("#chart", "e.focus()")
    for key, number in ("ArrowLeft", 9), ("Home", 1), ("PageUp", 10), ("PageUp", 11), ("End", 15):
        page.press(key)
        assert picked(page) == number
        assert page.text("#picked code").endswith(f"out rollback v{number}")
    assert page.each("#chart", "e.ariaValueText") == ["v15 (step 1,500), loss NaN/Inf, NaN/Inf"]
    page.press("+", "+", "+", "+")
    assert count_marks(page, "NaN") == 1
    page.press("0")
    assert count_marks(page, "NaN") == 2

    page.each("#find", "e.focus()")
    page.press(*"step=700", "Enter")
    assert picked(page) == 7 and page.each("#versions tbody th") == ["v7"]
    page.value("document.querySelector('#picked .command button').focus()")
    page.press("Enter")
    assert page.value("getSelection().toString()") == page.text("#picked code")


def test_the_pointer_picks_zooms_and_chooses_a_metric(show):
    diverge()
    page = show(fragment="#v3")
    assert picked(page) == 3
    cross = page.box("[data-mark='NaN']")
    page.mouse("Moved", cross["left"], cross["top"])
    assert page.text("#tooltip").startswith("v14 (step 1,400)")
    for action in "Pressed", "Released":
        page.mouse(action, cross["left"], cross["top"])
    assert picked(page) == 14
    chart = page.box("#chart")
    for action, share in ("Pressed", 0.2), ("Moved", 0.4), ("Released", 0.4):
        page.mouse(action, chart["left"] + share * chart["width"], chart["top"] + 150)
    assert count_marks(page, "NaN") == 0
    page.click("#unzoom")
    page.click("#thumbnails button:nth-child(2)")
    assert page.each("#series", "e.value") == ["accuracy"]
    assert page.each("#log", "e.checked") == [False]


def test_it_is_light_or_dark_as_the_system_is_and_fits_a_narrow_screen(show):
    diverge()
    ground = "getComputedStyle(e).backgroundColor"
    light = show().each("body", ground)
    page = show(scheme="dark", width=360)
    assert (light, page.each("body", ground)) == (["rgb(245, 246, 248)"], ["rgb(16, 19, 24)"])
    assert page.value("document.documentElement.scrollWidth") == 360
    page.click("#theme")
    assert page.each("body", ground) == light


def test_names_stay_text_and_the_command_names_its_directory(show):
    markup = "<img src=x onerror=alert(1)>"
    directory = os.fsdecode(b'it\'s "$(touch run)" {{nonce}}\n\xff<') + "/script><!--"
    metric, tensor = f"</script>{markup}_loss", f"</script><!--<script>{markup}"
    code = """
        directory, name, metric, tensor = sys.argv[1:]
        for epoch in 1, 2:
            scalars = {"epoch": epoch, metric: 1 / epoch, "__proto__": 1, "constructor": 2}
            keep(f"{directory}/{name}", {tensor: [epoch]}, **scalars)
    """
    train(code, directory, os.fsdecode(b"<b>\xfe") + "\u202e.safetensors", metric, tensor)
    ckptsafe("-C", directory, "tag", markup, "v1")
    page = show(directory, fragment="#v1")
    assert page.each("img, main script, #versions b") == []
    assert metric in page.each("#series option")
    assert page.each("#layers tbody th") == [tensor]
    assert f"tag {markup}" in page.each("#picked .badge")
    assert "<b>\\xfe\\u202e.safetensors" in page.text("#picked")
    paste(page.text("#picked code"))
    assert log(directory)[0]["source"] == 1


def test_its_policy_refuses_the_network_and_any_other_script(show):
    train("epochs(1, [None])")
    page = show()
    refusal = """new Promise((done) => {
        addEventListener("securitypolicyviolation", (e) => done(e.effectiveDirective));
        try { %s } catch {} })"""
    for attempt, directive in (
        ("fetch('other.html').catch(() => {})", "connect-src"),
        ("new Image().src = 'other.png'", "img-src"),
        ("document.body.innerHTML = '<b>'", "require-trusted-types-for"),
    ):
        assert page.value(refusal % attempt) == directive
    show()


def test_a_run_with_no_version_one_version_or_no_numbers_has_a_page(show):
    train("os.mkdir('out'), half_save('out/model.pt', 1), die()", status=-9)
    assert show().text("#headline") == "Nothing has been saved yet"

    train("epochs(1, [None])")
    page = show()
    assert "A save of model.pt was cut short" in page.text("#events")
    assert page.text("#headline") == "The run is healthy"
    assert "best, last good, live: v1" in page.each("#chart text")

    shutil.rmtree("out")
    Path("out").mkdir()
    for text in "first", "second":
        Path("out/model.pt").write_text(text)
        ckptsafe("-C", "out", "commit")
    page = show()
    assert page.text("#chart-title") == "No metric was saved"
    assert page.each("#axis option") == ["version"]
    assert "none was saved with a metric" in page.text("#landmarks")
    assert "no weights that can be read" in page.text("#layers")


def test_each_experiment_has_its_own_verdict_and_its_folder_a_page_of_its_own(show):
    for trial, last in (1, "None"), (2, "math.nan"):
        train(f"epochs(1, [None, None, {last}], 'out/{trial}/model.safetensors')")
    page = show()
    assert page.text("#headline") == "The run diverged at step 300"
    assert page.each("#versions tbody th") == ["v6", "v5", "v4"]
    choose(page, "#experiment", 1)
    assert page.text("#headline") == "The run is healthy"
    assert page.each("#versions tbody th") == ["v3", "v2", "v1"]

    page = show("out/2")
    assert page.each("#experiments", "e.hidden") == [True]
    assert page.text("#verdict code").endswith("out/2 rollback v5")


def test_a_pruned_version_keeps_its_point_and_offers_a_kept_one(show):
    train("epochs(1, [None] * 6)")
    ckptsafe("-C", "out", "prune", "--keep", "2")
    page = show(fragment="#v2")
    assert page.each("#chart .dots", "e.getAttribute('d').split('M').length - 1") == [6]
    assert page.each("#picked code") == [] and "pruned" in page.each("#picked .badge")
    page.click("#picked .pick")
    assert page.text("#picked code").endswith("rollback v5")


def test_a_version_without_its_optimizer_state_offers_its_weights(show):
    array_saves.train("""
for epoch in 1, 2, 3:
    model, moments = {"weight": np.full(4, epoch, "f4")}, {"mu": np.full(90_000, epoch, "f4")}
    with open("out/model.pt", "wb") as file:
        pickle.dump({"epoch": epoch, "model": model, "optimizer": moments}, file, 4)
""")
    ckptsafe("-C", "out", "prune", "--keep-optimizer", "1")
    page = show(fragment="#v2")
    assert page.each("#layers tbody td") == ["100%", "50%"]
    (command,) = page.each("#picked code")
    paste(command)
    assert b"weight" in Path("elsewhere/v2.safetensors").read_bytes()


def test_10000_versions_make_no_more_elements_than_100_and_each_can_be_picked(show, filesystem):
    memory, sizes = filesystem(megabytes=256), {}
    for versions in 100, 10_000:
        page = show(long_history(memory / f"out{versions}", versions))
        sizes[versions] = page.value("document.querySelectorAll('*').length")
    assert sizes[10_000] < 1.1 * sizes[100]
    assert page.each("#chart .curve.line", "e.getAttribute('d').split('L').length")[0] < 5000
    page.each("#find", "e.focus()")
    page.press(*"v4321", "Enter")
    page.each("#chart", "e.focus()")
    page.press("ArrowRight")
    assert page.text("#picked code").endswith("rollback v4322")
