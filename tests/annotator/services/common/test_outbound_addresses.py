from ipaddress import IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotator.services.common.outbound_addresses import is_private_host, is_public_address

NON_PUBLIC_ADDRESSES = """
    127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 168.63.129.16 224.0.0.1
    255.255.255.255 :: ::1 ::10.0.0.1 fe80::1%eth0 fec0::1 fd00::1 ff02::1 2002:7f00:1:: 2001::1 64:ff9b:1::1
"""


def test_only_global_unicast_addresses_are_public():
    public_addresses = ["93.184.216.34", "172.32.0.1", "2a00:1450::1"]

    assert (
        list(filter(is_public_address, NON_PUBLIC_ADDRESSES.split() + public_addresses)) == public_addresses
    )


@given(st.ip_addresses(v=4), st.sampled_from(["::ffff:", "64:ff9b::"]))
def test_an_embedded_ipv4_address_is_classified_as_itself(address, prefix):
    assert is_public_address(str(IPv6Address(f"{prefix}{address}"))) == is_public_address(str(address))


@pytest.mark.parametrize(
    ("host", "expected"),
    [("LOCALHOST.", True), ("a.localhost", True), ("10.0.0.1", True), ("localhost.example.org", False)],
)
def test_a_host_is_private_if_its_spelling_says_so(host, expected):
    assert is_private_host(host) == expected
