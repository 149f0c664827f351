"""A headless Chromium that can reach no network, for the tests and for `make bench`."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
)


class Browser(webdriver.Chrome):
    def __init__(self):
        """What is not on the path, Selenium fetches."""
        os.environ["SE_AVOID_STATS"] = "true"
        options = webdriver.ChromeOptions()
        options.binary_location = next(filter(None, map(shutil.which, _BROWSERS)), "")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        for flag in (*_FLAGS, *["--no-sandbox"] * (os.geteuid() == 0)):
            options.add_argument(flag)
        super().__init__(options, webdriver.ChromeService(shutil.which("chromedriver")))
        self.look(1200)

    def look(self, width, scheme="light", height=900):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def open(self, file, view=""):
        """Returns once every figure is drawn."""
        self.get("about:blank")
        self.get(file.as_uri() + view)
        self.until(lambda: not self.all("[aria-busy=true]"))

    def until(self, condition):
        return WebDriverWait(self, 60, 0.02).until(lambda _: condition())

    def one(self, selector):
        return self.find_element(By.CSS_SELECTOR, selector)

    def all(self, selector):
        return self.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return [text.strip() for text in self.execute_script(script, selector)]

    def press(self, *keys):
        webdriver.ActionChains(self).send_keys(*keys).perform()

    def point_at(self, element):
        self.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        webdriver.ActionChains(self, duration=0).move_to_element(element).perform()

    def errors(self):
        return [each["message"] for each in self.get_log("browser") if each["level"] == "SEVERE"]
