"""The site's profiles, ready to score. Kept apart because numpy is slow to import."""

from collections.abc import Iterable

from device.matching.matcher import Matcher
from device.matching.profile import Profile, ProfileError
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import User
from enroll_tool.site.site import Site


def matcher(site: Site, users: Iterable[User] | None = None) -> Matcher:
    users = site.users_of() if users is None else users
    return Matcher({user.id: _profile(site, user) for user in users})


def _profile(site: Site, user: User) -> Profile:
    try:
        return Profile.from_bytes(site.profile(user))
    except ProfileError as error:
        raise SiteError(f"{user.name}: {error}; run `lipgate users retrain`") from error
