"""A small OpenID Connect provider on loopback. It checks what a real one checks, and signs in whom it is told to."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey

CLIENT_ID, CLIENT_SECRET = "nextlook", "a-secret-for-tests"


def new_key():
    return ECKey.generate_key("P-256", {"kid": "only"})


class IdentityProvider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.published_key = self.signing_key = new_key()
        self.claims = {}
        """Those of the next person to sign in. They replace the standard ones, so a test can spoil any."""
        self.user_info = {}
        """What it says of them beside the ID token."""
        self.codes = {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def variables(self):
        return {
            "NEXTLOOK_OIDC__ISSUER": self.url,
            "NEXTLOOK_OIDC__CLIENT_ID": CLIENT_ID,
            "NEXTLOOK_OIDC__CLIENT_SECRET": CLIENT_SECRET,
            "NEXTLOOK_OIDC__ANALYST_GROUPS": "soc, night shift",
            "NEXTLOOK_OIDC__INVESTIGATOR_GROUPS": "responders",
        }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, url = self.server, urlsplit(self.path)
        if url.path == "/.well-known/openid-configuration":
            paths = {"authorization_endpoint": "/authorize", "token_endpoint": "/token", "jwks_uri": "/keys"}
            endpoints = {name: provider.url + path for name, path in (paths | {"userinfo_endpoint": "/me"}).items()}
            self._answer(200, endpoints | {"issuer": provider.url, "id_token_signing_alg_values_supported": ["ES256"]})
        elif url.path == "/me":
            self._answer(200, {"sub": provider.claims["sub"]} | provider.user_info)
        elif url.path == "/keys":
            self._answer(200, {"keys": [provider.published_key.as_dict(private=False)]})
        else:
            asked, code = dict(parse_qsl(url.query)), secrets.token_hex()
            provider.codes[code] = asked
            self._answer(302, {}, f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}")

    def do_POST(self):
        provider = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
        asked = provider.codes.pop(form["code"], None)
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
        client = base64.b64decode(self.headers["authorization"].removeprefix("Basic ")).decode()
        sent = (client, challenge.decode(), form["redirect_uri"])
        if not asked or sent != (f"{CLIENT_ID}:{CLIENT_SECRET}", asked["code_challenge"], asked["redirect_uri"]):
            return self._answer(400, {"error": "invalid_grant"})
        now = int(time.time())
        claims = {"iss": provider.url, "aud": CLIENT_ID, "iat": now, "exp": now + 300, "nonce": asked["nonce"]}
        token = jwt.encode({"alg": "ES256", "kid": "only"}, claims | provider.claims, provider.signing_key)
        return self._answer(200, {"access_token": secrets.token_hex(), "token_type": "Bearer", "id_token": token})

    def _answer(self, status, content, location=None):
        self.send_response(status)
        self.send_header("content-type", "application/json")
        if location:
            self.send_header("location", location)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass
