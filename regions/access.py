"""Roles. Anyone sees public cities, planners those granted to them, researchers also export embeddings."""

from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.decorators import user_passes_test
from django.contrib.auth.models import AnonymousUser, User
from django.core.exceptions import PermissionDenied
from django.shortcuts import get_object_or_404

from regions.models import City

RESEARCHERS = "Researchers"

Visitor = AbstractBaseUser | AnonymousUser


def visible_city(user: Visitor, name: str) -> City:
    """Raises Http404 for a private city as for an unknown one, so that even its name stays private."""
    return get_object_or_404(City.objects.visible_to(user), name=name)


def is_researcher(user: Visitor) -> bool:
    return isinstance(user, User) and (user.is_staff or user.groups.filter(name=RESEARCHERS).exists())


def _admits_admin(user: Visitor) -> bool:
    if isinstance(user, User) and not user.is_staff:
        raise PermissionDenied
    return user.is_authenticated


admin_only = user_passes_test(_admits_admin)
"""Decorates a page: visitors are sent to sign in, and other users are refused."""
