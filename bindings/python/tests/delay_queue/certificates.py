"""A certificate authority for the tests."""

import subprocess

from servers import require


class Authority:
    def __init__(self, folder):
        require("openssl")
        folder.mkdir()
        self.folder = folder
        self.certificate, self._key = self._make("authority")

    def _make(self, name, *options):
        certificate, key = self.folder / f"{name}.pem", self.folder / f"{name}.key"
        command = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        files = "-subj", f"/CN={name}", "-keyout", key, "-out", certificate
        subprocess.run(
            [*command.split(), *files, *options], check=True, capture_output=True
        )
        return certificate, key

    def issue(self, name):
        """A certificate for that host name and for no IP address, and its key."""
        return self._make(
            name,
            *("-CA", self.certificate, "-CAkey", self._key),
            *("-addext", f"subjectAltName=DNS:{name}"),
            *("-addext", "basicConstraints=critical,CA:FALSE"),
        )

    def server_settings(self, name="localhost"):
        certificate, key = self.issue(name)
        files = "--tls-cert-file", certificate, "--tls-key-file", key
        return [*files, "--tls-ca-cert-file", self.certificate]

    def client_query(self):
        certificate, key = self.issue("client")
        return f"ssl_certfile={certificate}&ssl_keyfile={key}"
