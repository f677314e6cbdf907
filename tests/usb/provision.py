"""Give a door a site and a roster without going through a cable or a stick."""

from dataclasses import replace

from device.link.envelope import Purpose, seal
from device.link.keys import PrivateKey
from device.link.updates import UPDATE, Update, with_named_profiles
from device.storage.trust import Store


def sealed(roster, site, door, **details):
    named, profiles = with_named_profiles(roster)
    return seal(
        Purpose.ROSTER, UPDATE.dump(Update(named, profiles=profiles, **details)), site, door
    )


def serve_nobody(roster, read_profile):
    return lambda: None


def provision(folder, roster, site=None):
    site = site or PrivateKey()
    store = Store(folder)
    store.pair(site.public)
    roster = replace(roster, serial=roster.serial or 1)
    store.accept(sealed(roster, site, store.trust.key.public), serve_nobody)
    return store
