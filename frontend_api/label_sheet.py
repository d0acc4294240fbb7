"""A batch's labels as a page to print: 3 by 7 on A4, each 63.5 by 38.1 mm."""

import base64
import hashlib
from html import escape
from urllib.parse import urlsplit

import segno

from smarthome_core.messages.batches import LABELS_PER_SHEET, Label, Labels

_LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1")
# Trying all eight masks takes five times as long, and the codes are random as they are.
_MASK = 2
_STYLE = """
@page { size: A4; margin: 0 }
body { margin: 0; font: 16px/1.4 system-ui, sans-serif; color: #000; background: #fff }
header { max-width: 196mm; padding: 4mm 7mm 0 }
h1 { font-size: 1.4em; margin: 0; overflow-wrap: anywhere }
nav { display: flex; flex-wrap: wrap; gap: .3em .8em }
nav [aria-current] { color: inherit; font-weight: bold; text-decoration: none }
section { display: grid; grid: auto-flow 38.1mm / repeat(3, 63.5mm); column-gap: 2.5mm;
  padding: 15.1mm 0 0 7.2mm; break-inside: avoid }
section + section { break-before: page }
article { display: flex; align-items: center; overflow: hidden; font-size: 7.5pt; line-height: 1.25;
  padding: 0 2mm 0 1mm }
svg { flex: none; width: 30mm; height: 30mm }
article div { display: grid; gap: .6mm; min-width: 0; overflow-wrap: anywhere }
article b { font-size: 9pt; overflow: hidden; display: -webkit-box; -webkit-box-orient: vertical;
  -webkit-line-clamp: 2; line-height: 1.4 }
code { font: bold 10pt/1.15 ui-monospace, monospace; width: 10.5ch }
@media screen { article { outline: 1px dashed #bbb } }
@media print { header { display: none } }
"""
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()

HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
}


def render(found: Labels, page: int, app_url: str) -> str:
    labels = [_label(each, found.type_name, app_url) for each in found.labels]
    sheets = "".join(
        f"<section>{''.join(labels[start : start + LABELS_PER_SHEET])}</section>"
        for start in range(0, len(labels), LABELS_PER_SHEET)
    )
    first, last = found.labels[0].serial, found.labels[-1].serial
    title = escape(f"{found.type_name}: {first}" + (f" to {last}" if last != first else ""))
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">'
        f"<title>{title}</title><style>{_STYLE}</style><header><h1>{title}</h1>"
        f"<p>Print at 100% on A4 sheets of {LABELS_PER_SHEET} labels, 63.5 by 38.1 mm. "
        "Whoever reads a label can claim its unit, so put it inside the box.</p>"
        f"{_warning(app_url)}{_links(page, found.pages)}</header><main>{sheets}</main></html>"
    )


def _label(label: Label, type_name: str, app_url: str) -> str:
    # A browser never sends the fragment, so the code stays out of every access log.
    link = f"{app_url}/claim#{label.code}"
    symbol = segno.make_qr(link, error="m", mask=_MASK)
    image = symbol.svg_inline(omitsize=True, svgclass=None, lineclass=None, title=link)
    address = escape(app_url.removeprefix("https://").removeprefix("http://"))
    return (
        f"<article>{image}<div><b>{escape(type_name)}</b>"
        f"<span>Scan, or type at {address}/claim</span>"
        f"<code>{label.code}</code><span>S/N {label.serial}</span></div></article>"
    )


def _warning(app_url: str) -> str:
    where = f"The QR codes lead to {escape(app_url)}"
    if urlsplit(app_url).hostname not in _LOCAL_HOSTS:
        return f"<p>{where}, which must stay this server's address.</p>"
    return (
        f"<p><strong>{where}, which no phone can reach.</strong> Open this page at the address "
        "that buyers will use, or have the operator set SMARTHOME_PUBLIC_URL.</p>"
    )


def _links(page: int, pages: int) -> str:
    if pages == 1:
        return ""
    links = (
        f'<a href="?page={each}"{" aria-current=page" if each == page else ""}>{each}</a>'
        for each in range(1, pages + 1)
    )
    return f'<nav aria-label="Pages">Print each of these pages: {"".join(links)}</nav>'
