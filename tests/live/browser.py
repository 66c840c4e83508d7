"""Opens a page in Chromium in each way that it will be seen, saves screenshots, and prints what it found as JSON.

Usage: browser.py PAGE.html SCREENSHOT_PREFIX
"""

import json
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

VIEWS = [
    ("light", 1440, "screen"),
    ("dark", 1440, "screen"),
    ("light", 375, "screen"),
    ("dark", 375, "screen"),
    ("dark", 718, "print"),
]
TALLEST_SCREENSHOT = 3200

MEASURE = """() => {
  const shown = selector => [...document.querySelectorAll(selector)].filter(one => one.checkVisibility());
  const light = colour => {
    const channels = colour.match(/[0-9.]+/g).slice(0, 3).map(value => value / 255);
    const [r, g, b] = channels.map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const page = light(getComputedStyle(document.body).backgroundColor);
  const contrast = one => {
    const style = getComputedStyle(one), ink = light(one.tagName == 'text' ? style.fill : style.color);
    const paper = style.backgroundColor.startsWith('rgb(') ? light(style.backgroundColor) : page;
    return Math.max(ink / paper, paper / ink);
  };
  const labels = shown('svg text').map(one => one.getBoundingClientRect()).filter(box => box.width > 0);
  const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  return {
    is_dark: page < 0.5,
    overflows: document.documentElement.scrollWidth > innerWidth || labels.some(box => box.left < 0),
    labels_overlap: labels.some(a => labels.some(b => overlap(a, b))),
    lowest_contrast: Math.min(...shown('h1, p, b, .facts, .sign, svg text').map(contrast)),
    active_elements: document.querySelectorAll('script, img, a, iframe, link, [onerror]').length,
    title: document.title,
    text: document.body.innerText,
  };
}"""


def look(browser, page_path, prefix, view):
    scheme, width, medium = view
    page = browser.new_page(viewport={"width": width, "height": 900}, color_scheme=scheme)
    requests, messages = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    page.goto(page_path.as_uri())
    page.emulate_media(media=medium)
    found = page.evaluate(MEASURE)
    top = {"x": 0, "y": 0, "width": width, "height": TALLEST_SCREENSHOT}
    page.screenshot(path=f"{prefix}-{medium}-{scheme}-{width}.png", full_page=True, clip=top)
    page.close()
    return {"view": f"{medium} {scheme} {width}", "requests": len(requests), "messages": messages, **found}


with sync_playwright() as playwright:
    chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    print(json.dumps([look(chromium, Path(sys.argv[1]).resolve(), sys.argv[2], view) for view in VIEWS]))
