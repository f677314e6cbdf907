"""Groups: hours, dates and doors that several people share."""

from dataclasses import replace

from enroll_tool.admin.changes import KEEP, TIMES, Limits, door_names
from enroll_tool.site import names
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import Group, User
from enroll_tool.site.site import Site, by_name

MAX_GROUPS = 200
SEPARATORS = ",;|"
"""Between the names of groups in a spreadsheet's cell."""


def members(site: Site, group: Group) -> list[User]:
    return by_name(user for user in site.users.values() if group.name in (user.groups or ()))


def put(site: Site, name: str, limits: Limits, rename: str | None = None) -> Group:
    """Change the group, or make it. A new one has every door and hour until it is limited."""
    with site.edit() as index:
        if (group := site.find_group(name)) is None:
            if rename is not None:
                site.group(name)
            if len(index.groups) >= MAX_GROUPS:
                raise SiteError(f"a site takes {MAX_GROUPS} groups")
            group = index.groups[_tidy(name)] = Group(_tidy(name))
        detail = ": ".join(filter(None, (group.name, str(limits))))
        if rename is not None:
            _rename(site, group, _tidy(rename))
            detail += f", now named {group.name}"
        group.window = replace(group.window, group=group.name, **limits.given(*TIMES))
        if limits.doors is not KEEP:
            group.doors = door_names(site, limits.doors)
        site.record("group", detail=detail)
    return group


def remove(site: Site, name: str) -> list[User]:
    """Gives those who were in no other group, and so now have no door."""
    with site.edit() as index:
        group = index.groups.pop(site.group(name).name)
        leavers = members(site, group)
        for user in leavers:
            user.groups = user.groups and user.groups - {group.name}
        site.record("remove-group", detail=group.name)
    return [user for user in leavers if not user.groups]


def _rename(site: Site, group: Group, name: str) -> None:
    if (other := site.find_group(name)) and other is not group:
        raise SiteError(f"there is already a group named {other.name}")
    for user in members(site, group):
        user.groups = user.groups and (user.groups - {group.name}) | {name}
    del site.index.groups[group.name]
    group.name, site.index.groups[name] = name, group


def _tidy(name: str) -> str:
    name = names.tidy(name)
    if names.folded(name) == "none" or set(name) & set(SEPARATORS):
        raise SiteError(f"a group cannot be called 'none', or have any of {SEPARATORS} in its name")
    return name
