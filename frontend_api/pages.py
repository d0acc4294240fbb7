"""The browser app's files."""

from pathlib import Path

from fastapi import FastAPI
from starlette.staticfiles import StaticFiles

BUILT_APP = Path(__file__).with_name("web") / "dist"


def add_pages(api: FastAPI) -> None:
    if BUILT_APP.is_dir():
        api.router.default = StaticFiles(directory=BUILT_APP, html=True)
