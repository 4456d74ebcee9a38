"""Uses the editor's forms as a browser would, without one."""

import io
import random
import tomllib
from functools import cached_property
from zipfile import ZIP_DEFLATED, ZipFile

from bs4 import BeautifulSoup
from PIL import Image

from emeraldlab.study.loading.loader import load_files
from tests.support.admin import visible_text

SHORT = 'name = "worry"\npreset = "shift"\nquiz = []\nsurvey = []\ntask.trials = 12\n'


def picture(size=(320, 320), kind="PNG", **options):
    """Noise, which no format can shrink."""
    pixels = random.Random(0).randbytes(size[0] * size[1])
    Image.frombytes("L", size, pixels).save(saved := io.BytesIO(), kind, **options)
    return saved.getvalue()


def zipped(files):
    packed = io.BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def unzipped(response):
    assert response.status_code == 200, response.text
    archive = ZipFile(io.BytesIO(response.content))
    return {name: archive.read(name) for name in archive.namelist()}


class Page:
    def __init__(self, http, response):
        self.http, self.response = http, response
        self.status, self.text = response.status_code, visible_text(response)

    @cached_property
    def soup(self):
        return BeautifulSoup(self.response.text, "html.parser")

    def fields(self, action=""):
        """The first form whose address ends so, and what it would send."""
        form = self.soup.select_one(f'main form[action$="{action}"]' if action else "main form")
        values = {}
        for control in form.select("input[name]:not([type=file]), textarea, select"):
            if control.name == "select":
                control = control.select_one("[selected]") or control.option
                values[control.find_parent("select")["name"]] = control.get("value", control.text)
            elif control.name == "textarea":
                values[control["name"]] = control.text.removeprefix("\n")
            else:
                values[control["name"]] = control.get("value", "")
        return form["action"], values

    def send(self, changes=(), action="", files=None, **more):
        address, values = self.fields(action)
        assert dict(changes).keys() <= values.keys()
        data = {k: str(v).replace("\n", "\r\n") for k, v in (values | dict(changes) | more).items()}
        return Page(
            self.http, self.http.post(address, data=data, files=files, follow_redirects=True)
        )

    def beside(self, key):
        return self.soup.find(id=f"{key}:mistake").text


class Author:
    def __init__(self, researcher, name="worry"):
        self.researcher, self.name = researcher, name
        self.home = f"/admin/studies/{name}/edit"

    def start(self, source="shift"):
        """From a preset's name, or from files."""
        if isinstance(source, str):
            made = self.researcher.post("/admin/new/preset", study=self.name, preset=source)
        else:
            upload = {"file": ("study.zip", zipped(source))}
            made = self.researcher.post("/admin/new/zip", upload, study=self.name)
        assert made.status_code == 200, visible_text(made)
        return self

    def open(self, path=""):
        http = self.researcher.http
        return Page(http, http.get(self.home + path, follow_redirects=True))

    def write(self, file, text):
        return self.open(f"/files/{file}").send({"text": text})

    def publish(self):
        return self.open("/launch").send(action="/publication")

    def files(self):
        return unzipped(self.researcher.get(f"{self.home}/draft.zip"))

    def study(self):
        return load_files(self.files())

    def values(self, file="study.toml"):
        return tomllib.loads(self.files()[file].decode())
