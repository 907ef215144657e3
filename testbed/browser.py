"""Headless Chromium, which asks nothing of the network by itself."""

import os
import shutil

from selenium import webdriver


def open_chromium() -> webdriver.Chrome:
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    driver = shutil.which("chromedriver")
    if browser is None or driver is None:
        raise RuntimeError("the console's tests need chromium and chromedriver on PATH; see docs/development.md")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    quiet = ("gpu", "quic", "background-networking", "component-update", "sync", "dev-shm-usage")
    for flag in (
        "headless",
        "no-first-run",
        "no-proxy-server",
        "window-size=1280,860",
        *(f"disable-{each}" for each in quiet),
    ):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))
