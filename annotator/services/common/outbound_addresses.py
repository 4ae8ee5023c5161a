"""Classification of the addresses to which the server may connect. Nothing here uses the network."""

from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_NAT64_NETWORK = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST_NETWORK = ip_network("2000::/3")
# Azure's host agent, which has a globally routable address but is reachable only from a virtual machine.
_AZURE_HOST_ADDRESS = IPv4Address("168.63.129.16")


def is_public_address(address_text: str) -> bool:
    """Return whether the IP address is global unicast. An IPv4 address embedded in IPv6 is unwrapped."""
    address = ip_address(address_text)
    if isinstance(address, IPv6Address):
        if address in _NAT64_NETWORK:
            address = IPv4Address(address.packed[-4:])
        elif address.ipv4_mapped:
            address = address.ipv4_mapped
        elif address not in _GLOBAL_UNICAST_NETWORK:
            return False
    return address.is_global and not address.is_multicast and address != _AZURE_HOST_ADDRESS


def is_private_host(host: str) -> bool:
    """Return whether `host` is known to be private without resolving it: an IP literal or localhost."""
    with suppress(ValueError):
        return not is_public_address(host)
    return host.lower().rstrip(".").rpartition(".")[2] == "localhost"
