"""Addresses out of header text, and which side of the organisation's boundary each is on."""

import re
from functools import lru_cache

from records.settings.email import EmailSettings

FREE_MAIL = frozenset(
    """
    126.com 163.com aim.com aol.com att.net bellsouth.net bol.com.br btinternet.com comcast.net cox.net daum.net
    duck.com earthlink.net fastmail.com fastmail.fm foxmail.com free.fr freenet.de gmail.com googlemail.com
    guerrillamail.com hanmail.net hey.com hushmail.com icloud.com inbox.ru juno.com laposte.net libero.it mac.com
    mail.com mail.ru mailbox.org mailinator.com me.com msn.com naver.com o2.pl onet.pl orange.fr pm.me posteo.de
    proton.me protonmail.ch protonmail.com qq.com rediffmail.com rocketmail.com rogers.com sbcglobal.net seznam.cz
    sfr.fr shaw.ca sina.com sympatico.ca t-online.de tuta.com tuta.io tutanota.com ukr.net uol.com.br verizon.net
    web.de wp.pl ymail.com yopmail.com zoho.com zohomail.com
    """.split()  # noqa: SIM905
)
_FREE_IN_EVERY_COUNTRY = re.compile(r"(gmx|hotmail|live|outlook|yahoo|yandex)(\.com?)?\.([a-z]{2}|com|net)")

ADDRESS = re.compile(
    r"(?:(?<![\w.%+=&~$-])[\w.%+=&~$-][\w.%+=&~$'#/!*?^`{|}-]{0,127}|[^\s@<,;])"
    r"@(?:[\w-]{1,63}(?:\.[\w-]{1,63}){0,126}|\[[\w:.]{1,60}\])"
)
"""Looser than the standard, so that no odd recipient goes unseen. Every repeat is bounded, so no text makes it slow."""
_DISPLAY_NAME = re.compile(r'"(?:[^"\\]|\\.){0,256}"\s{0,8}<')
_QUOTED_LOCAL_PART = re.compile(r'"((?:[^"\\]|\\.){1,64})"(?=@)')
_LONGEST_NAME = 256


def addresses(text: str) -> list[str]:
    """The addresses of a list in lower case, whether it is folded, quoted, or split by commas or semicolons."""
    if '"@' in text:
        text = _QUOTED_LOCAL_PART.sub(lambda match: re.sub(r"[^\w.+-]", "_", match[1]), text)
    if '"' in text:
        text = _DISPLAY_NAME.sub(" <", text)  # a name may itself look like an address
    return ADDRESS.findall(text.lower())


def display_name(text: str) -> str | None:
    """The name in `Name <address>`."""
    return text.rpartition("<")[0].strip(" \t\r\n\"'")[:_LONGEST_NAME] or None


def domain_of(address: str) -> str:
    return address.rpartition("@")[2]


class Boundary:
    """Tells the organisation's domains, and the free mail services, from the rest."""

    def __init__(self, settings: EmailSettings) -> None:
        self._endings = tuple(f"{mark}{domain}" for domain in settings.internal_domains for mark in "@.")
        self._free_mail = FREE_MAIL.union(settings.free_mail_domains)

    def is_internal(self, address: str) -> bool:
        return address.endswith(self._endings)

    def is_free_mail(self, domain: str) -> bool:
        return domain in self._free_mail or _is_free_somewhere(domain)


def mailbox(address: str) -> str:
    """The address without its +tag, which reaches the same person."""
    local, _, domain = address.rpartition("@")
    return f"{local.partition('+')[0] or local}@{domain}" if "+" in local else address


@lru_cache(maxsize=4096)
def _is_free_somewhere(domain: str) -> bool:
    return bool(_FREE_IN_EVERY_COUNTRY.fullmatch(domain))
