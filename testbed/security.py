"""A certificate authority, an MIT Kerberos realm and an OpenLDAP directory."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from testbed.process import HOST, JAVA_HOME, Server, environment, is_listening

STORE_PASSWORD = "changeit"
REALM = "SEAM.TEST"


def run(*command: str | Path, variables: Mapping[str, str] | None = None) -> None:
    subprocess.run(command, check=True, capture_output=True, env={**os.environ, **(variables or {})})


@dataclass
class Certificate:
    chain: Path
    key: Path
    java_store: Path

    def seam_config(self) -> str:
        return f'[tls]\ncert_file = "{self.chain}"\nkey_file = "{self.key}"\n'


class Authority:
    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.openssl = environment("security") / "bin" / "openssl"
        self.file = directory / "ca.pem"
        self.java_store = directory / "trust.jks"
        self.request("ca", "-addext", "keyUsage=keyCertSign")
        store = ("-keystore", str(self.java_store), "-storetype", "JKS", "-storepass", STORE_PASSWORD)
        run(JAVA_HOME / "bin" / "keytool", "-importcert", "-noprompt", "-file", self.file, *store)

    def request(self, name: str, *options: str | Path) -> None:
        path = self.directory / name
        files = ("-keyout", f"{path}.key", "-out", f"{path}.pem")
        run(self.openssl, "req", "-x509", "-newkey", "rsa:2048", "-noenc", "-subj", f"/CN={name}", *files, *options)

    def issue(self, name: str, hosts: str = f"DNS:localhost,IP:{HOST}") -> Certificate:
        extensions = ("-addext", f"subjectAltName={hosts}", "-addext", "basicConstraints=CA:FALSE")
        self.request(name, "-CA", self.file, "-CAkey", self.directory / "ca.key", *extensions)
        issued = Certificate(*(self.directory / f"{name}.{kind}" for kind in ("pem", "key", "p12")))
        store = ("-out", str(issued.java_store), "-passout", f"pass:{STORE_PASSWORD}")
        run(self.openssl, "pkcs12", "-export", "-in", issued.chain, "-inkey", issued.key, *store)
        return issued


class Kdc(Server):
    def __init__(self, directory: Path) -> None:
        super().__init__("kdc", directory)
        self.home = environment("security")
        self.config = directory / "krb5.conf"
        self.variables = {
            "KRB5_CONFIG": str(self.config),
            "KRB5_KDC_PROFILE": str(self.config),
            "KRB5RCACHEDIR": str(directory),
            "JAVA_TOOL_OPTIONS": f"-Djava.security.krb5.conf={self.config} "
            "-Djavax.security.auth.useSubjectCredsOnly=false",
        }

    def start(self) -> None:
        self.config.write_text(f"""
[libdefaults]
default_realm = {REALM}
dns_lookup_kdc = false
dns_canonicalize_hostname = false
qualify_shortname = ""
udp_preference_limit = 1
[realms]
{REALM} = {{
  kdc = {HOST}:{self.port}
  kdc_listen = {HOST}:{self.port}
  kdc_tcp_listen = {HOST}:{self.port}
  database_name = {self.directory}/principals
  key_stash_file = {self.directory}/stash
  supported_enctypes = aes256-cts-hmac-sha1-96:normal
}}
""")
        run(self.home / "sbin" / "kdb5_util", "create", "-s", "-P", "master", variables=self.variables)
        self.launch([str(self.home / "sbin" / "krb5kdc"), "-n"], self.variables, lambda: is_listening(self.port))

    def keytab(self, *principals: str) -> Path:
        path = self.directory / f"{principals[0].replace('/', '_')}.keytab"
        for principal in () if path.exists() else principals:
            for query in (f"addprinc -randkey {principal}", f"ktadd -norandkey -k {path} {principal}"):
                run(self.home / "sbin" / "kadmin.local", "-q", query, variables=self.variables)
        return path

    def log_in(self, user: str) -> dict[str, str]:
        """The environment of a process that holds the user's ticket."""
        variables = {**self.variables, "KRB5CCNAME": f"{self.directory}/{user}.tickets"}
        run(self.home / "bin" / "kinit", "-k", "-t", self.keytab(user), user, variables=variables)
        return variables


class Directory(Server):
    """Each user's password is the name and "-secret". slapd comes from the system, since conda-forge has none."""

    USER_DN = "cn={user},o=seam"

    def __init__(self, directory: Path, certificate: Certificate, users: list[str]) -> None:
        super().__init__("slapd", directory)
        self.certificate = certificate
        self.users = users

    def start(self) -> None:
        slapd = shutil.which("slapd", path=f"{os.environ['PATH']}:/usr/sbin")
        if slapd is None:
            raise RuntimeError("slapd is missing; on Debian: apt-get install slapd")
        config, entries = self.directory / "slapd.conf", self.directory / "entries.ldif"
        if not config.exists():
            config.write_text(
                f"include /etc/ldap/schema/core.schema\nallow bind_anon_dn\n"
                f"TLSCertificateFile {self.certificate.chain}\nTLSCertificateKeyFile {self.certificate.key}\n"
                f"database ldif\nsuffix o=seam\ndirectory {self.directory}\n"
            )
            person = "\ndn: cn={0},o=seam\nobjectClass: person\ncn: {0}\nsn: {0}\nuserPassword: {0}-secret\n"
            entries.write_text("dn: o=seam\nobjectClass: organization\n" + "".join(map(person.format, self.users)))
            run(slapd, "-T", "add", "-f", config, "-l", entries)
        command = [slapd, "-d", "0", "-f", str(config), "-h", f"ldaps://{HOST}:{self.port}"]
        self.launch(command, {}, lambda: is_listening(self.port))

    def seam_config(self, authority: Authority) -> str:
        url = f"ldaps://{HOST}:{self.port}"
        return f'[auth.ldap]\nurl = "{url}"\nuser_dn = "{self.USER_DN}"\nca_file = "{authority.file}"\n'
