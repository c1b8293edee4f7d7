"""The layout check that the pages' tests rely on finds each kind of fault."""

from tests.support.layout import layout_faults


def test_each_fault_is_found_at_the_sizes_that_have_it_and_a_sound_page_has_none(page):
    page.set_content("""
        <p class="card">Every word fits.</p>
        <p style="width: 40px; overflow-wrap: anywhere">https://example.org/watch/an-addressthathastobreak</p>
        <div class="scrolls" style="overflow: auto"><p style="width: 3000px">A wide table.</p></div>
    """)
    assert layout_faults(page) == []
    page.set_content("""
        <body style="margin: 0; overflow-wrap: anywhere">
        <p style="width: 481px">Too wide for a phone.</p>
        <div style="overflow: auto"><p style="width: 400px">So is this.</p></div>
        <p class="panel" style="width: calc(100vw - 350px)">The surcharges</p>
    """)
    assert layout_faults(page) == [
        "390x844: sideways scroll: the page is 481 px wide",
        "390x844: sideways scroll: div",
        "390x844: narrow panel: p.panel is 40 px wide",
        '390x844: broken word: "surcharges" in p.panel',
    ]
