"""Give a door a site and a roster without going through a cable or a stick."""

from dataclasses import replace

from device.formats import records
from device.link.envelope import Purpose, seal
from device.link.keys import PrivateKey
from device.link.messages import Update
from device.storage.trust import Store


def sealed(roster, site, door):
    return seal(Purpose.ROSTER, records.dump(Update(roster)), site, door)


def provision(folder, roster, site=None):
    site = site or PrivateKey()
    store = Store(folder)
    store.pair(site.public)
    roster = replace(roster, serial=roster.serial or 1)
    store.accept(sealed(roster, site, store.trust.key.public), lambda roster: None)
    return store
