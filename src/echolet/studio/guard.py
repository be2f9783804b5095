"""Who may use the studio: whoever has its token, under a name of this machine, from its own pages."""

import hmac
import re
import secrets
from urllib.parse import urlencode

import flask
from flask import request

# With any port, for a tunnel's. Another name would be a site that has pointed itself at this machine.
_OWN_HOST = re.compile(r"(?:localhost|127\.0\.0\.1|\[::1\])(?::(?P<port>\d+))?", re.IGNORECASE | re.ASCII)
_HEADERS = {
    # The charts' SVG has style attributes, and their dots may be images.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "style-src-attr 'unsafe-inline'; img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_NO_TOKEN = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="color-scheme" content="light dark">
<title>Echolet Studio</title><body style="font: 16px/1.5 system-ui; max-width: 36rem; margin: 15vh auto">
<h1>This page needs the studio's token</h1>
<p>Open the address that <code>echolet studio</code> printed. It has a new token each time that it starts.</p>"""


def _same(given: str, token: str) -> bool:
    return hmac.compare_digest(given.encode(), token.encode())


class Guard:
    def __init__(self, token: str) -> None:
        self._token = token
        self._single_use: str | None = None

    def address(self, origin: str) -> str:
        return f"{origin}/?{urlencode({'token': self._token})}"

    def single_use_address(self, origin: str) -> str:
        """For a browser's command line, which other users of the machine can read."""
        self._single_use = secrets.token_urlsafe(32)
        return f"{origin}/?token={self._single_use}"

    def admit(self) -> flask.Response | None:
        """A refusal, or None."""
        if not (host := _OWN_HOST.fullmatch(request.headers.get("Host", ""))):
            return flask.Response("The studio answers only as localhost.", 403, mimetype="text/plain")
        is_foreign = request.headers.get("Origin", f"http://{host[0]}") != f"http://{host[0]}"
        if request.method not in ("GET", "HEAD"):
            is_foreign |= request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")
        if is_foreign:
            return flask.Response("The studio takes no requests from other sites.", 403, mimetype="text/plain")
        cookie = f"echolet-{host['port'] or 80}"  # a browser sends a cookie to every port
        if self._accepts(request.args.get("token", "")):
            flask.g.new_cookie = cookie
        elif not _same(request.cookies.get(cookie, ""), self._token):
            return flask.Response(_NO_TOKEN, 403)
        return None

    def _accepts(self, given: str) -> bool:
        if self._single_use and _same(given, self._single_use):
            self._single_use = None
            return True
        return _same(given, self._token)

    def protect(self, response: flask.Response) -> flask.Response:
        if cookie := flask.g.get("new_cookie"):
            response.set_cookie(cookie, self._token, httponly=True, samesite="Strict")
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response
