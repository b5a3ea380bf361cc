"""The page of `supervise profile`."""

from supervise.documents.profile import Profile
from supervise.render.kit.page import render_template
from supervise.render.profile.cells import profile_cells

_SHOWN = 10


def render_profile_page(profile: Profile, command: str) -> str:
    """A page that needs no network."""
    cells = profile_cells(profile, command, _SHOWN)
    return render_template("profile", {"title": "What the money bought", "cells": cells})
