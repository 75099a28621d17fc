"""What the organisation knows about its hosts, users and networks, and what an address says of itself."""

import re
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from records.derivation import Asset
from records.errors import NextlookError
from records.messages import Record
from records.profile import Profile, fold
from records.values import parse_number

NAME_COLUMN = "asset"

_MEANT_AS_ADDRESS = re.compile(r"\d+\.\d+\.[\d*]+\.[\d*][\d.*/ ,;-]*|[\da-f]*:[\da-f]*:[\da-f:]*/.*")


class Assets:
    """Rows by a host's or user's name, an address, or a network. The narrowest network that holds an address counts."""

    def __init__(self, profile: Profile, rows: Iterable[tuple[str, Record]] = ()) -> None:
        self._named: dict[str, dict[str, str]] = {}
        self._networks: dict[tuple[int, int], dict[int, dict[str, str]]] = {}
        """By IP version and the number of host bits, then by the network's own bits."""
        numeric = (feature.derive for feature in profile.features.values() if feature.type == "number")
        numbers = {fold(derivation.column) for derivation in numeric if isinstance(derivation, Asset)}
        for place, cells in rows:
            try:
                self._add(_row(cells, numbers, profile.source.missing))
            except ValueError as error:
                raise NextlookError(f"{place}: {error}") from None
        self._networks = dict(sorted(self._networks.items()))

    def cell(self, entity: str, column: str) -> str | None:
        """`column` is folded. An empty cell leaves the answer to a wider network."""
        if row := self._named.get(entity):
            return row.get(column)
        if self._networks and (address := _address(entity)):
            for (version, spare), rows in self._networks.items():
                if version == address.version and (cell := rows.get(int(address) >> spare, {}).get(column)):
                    return cell
        return None

    def _add(self, row: dict[str, str]) -> None:
        if not (name := row.get(NAME_COLUMN, "").casefold()):
            raise ValueError(f"each row needs a name, an address or a network in a column named {NAME_COLUMN}")
        try:
            network = ip_network(name, strict=False)
        except ValueError:
            if _MEANT_AS_ADDRESS.fullmatch(name):
                raise ValueError(f"{name!r} is not one address or a network such as 10.1.0.0/16") from None
            self._named[name] = row
        else:
            spare = network.max_prefixlen - network.prefixlen
            self._networks.setdefault((network.version, spare), {})[int(network.network_address) >> spare] = row


def _row(cells: Record, numbers: set[str], missing: frozenset[str]) -> dict[str, str]:
    """The cells that have a value, by folded column. Those in `numbers` are sure to be numbers."""
    row = {fold(column): " ".join(str(cell).split()) for column, cell in cells.items() if cell is not None}
    for column in numbers & row.keys():
        row[column] = "" if row[column].casefold() in missing | {""} else repr(parse_number(row[column]))
    return {column: text for column, text in row.items() if text}


@lru_cache(maxsize=4096)
def network_kind(entity: str) -> str | None:
    if (address := _address(entity)) is None:
        return None
    if address.is_loopback:
        return "loopback"
    if address.is_multicast:
        return "multicast"
    return "public" if address.is_global else "private"


@lru_cache(maxsize=4096)
def _address(entity: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(entity)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
