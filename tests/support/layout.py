"""Checks that a page in the browser can be read: no sideways scroll, no broken word and no panel too narrow."""

SIZES = [(1024, 768), (1280, 720), (1920, 1080), (390, 844)]
# About thirty characters of the site's smallest running text.
NARROWEST_PANEL = 220
# A longer string without a space, such as a key or an address, has to break somewhere.
LONGEST_WORD = 24

FIND_FAULTS = r"""({ panels, mayScroll, narrowest, longestWord }) => {
    const faults = [];
    const name = (element) => [element.localName, ...element.classList].join(".");
    const shown = (element) => element.checkVisibility({ visibilityProperty: true }) && !element.closest(".unseen");
    const elements = [...document.body.querySelectorAll("*")].filter(shown);

    const { scrollWidth, clientWidth } = document.documentElement;
    if (scrollWidth > clientWidth) faults.push(`sideways scroll: the page is ${scrollWidth} px wide`);
    for (const element of elements.filter((one) => one.scrollWidth > one.clientWidth + 1)) {
        const scrolls = ["auto", "scroll"].includes(getComputedStyle(element).overflowX);
        if (scrolls && !element.matches(mayScroll)) faults.push(`sideways scroll: ${name(element)}`);
    }

    for (const panel of elements.filter((one) => one.matches(panels) && one.offsetWidth < narrowest)) {
        faults.push(`narrow panel: ${name(panel)} is ${panel.offsetWidth} px wide`);
    }

    const range = new Range();
    for (const element of elements) {
        for (const text of [...element.childNodes].filter((node) => node instanceof Text)) {
            const prose = text.data.replace(/\S+/g, (run) => (run.length > longestWord ? " ".repeat(run.length) : run));
            for (const { 0: word, index } of prose.matchAll(/[\p{L}\p{N}_]+/gu)) {
                range.setStart(text, index);
                range.setEnd(text, index + word.length);
                const [first, ...rest] = [...range.getClientRects()].filter((box) => box.width);
                const broken = rest.some((box) => box.top > first.top + first.height / 2);
                if (broken) faults.push(`broken word: "${word}" in ${name(element)}`);
            }
        }
    }
    return [...new Set(faults)];
}"""


def layout_faults(page, *, sizes=SIZES, panels=".panel, .card", may_scroll=".scrolls"):
    """
    Shows the page as it stands at each size, and returns a line for each fault. `panels` selects the boxes that hold
    running text, and `may_scroll` those that are meant to scroll sideways, such as a wide table's.
    """
    rules = {"panels": panels, "mayScroll": may_scroll, "narrowest": NARROWEST_PANEL, "longestWord": LONGEST_WORD}
    original, faults = page.viewport_size, []
    for width, height in sizes:
        page.set_viewport_size({"width": width, "height": height})
        faults += [f"{width}x{height}: {fault}" for fault in page.evaluate(FIND_FAULTS, rules)]
    page.set_viewport_size(original)
    return faults
