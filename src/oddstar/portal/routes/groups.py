"""Saving and changing groups, which only the atlas's owner may."""

from fastapi import APIRouter
from pydantic import BaseModel

from oddstar.portal.dependencies import OWNER_ONLY, Current
from oddstar.portal.requests import Color, Name, Where

router = APIRouter(prefix="/groups", dependencies=[OWNER_ONLY])


class NewGroup(Where):
    name: Name
    unless_saved: bool = False
    """Do nothing if a group has these very stars."""


class OneGroup(BaseModel):
    id: Name


class GroupChange(OneGroup):
    name: Name
    color: Color


@router.post("", status_code=204)
def save_group(question: NewGroup, build: Current) -> None:
    """Save a selection under a name."""
    groups, selection = build.atlas.groups, build.select(question.where)
    if not (question.unless_saved and groups.holding(selection.rows)):
        groups.save(question.name, selection)


@router.patch("", status_code=204)
def change_group(question: GroupChange, build: Current) -> None:
    """Rename and recolor a group."""
    build.atlas.groups.rename(f"@{question.id}", question.name, question.color)


@router.delete("", status_code=204)
def delete_group(question: OneGroup, build: Current) -> None:
    """Take a group off the list."""
    build.atlas.groups.delete(f"@{question.id}")


@router.post("/restore", status_code=204)
def restore_group(question: OneGroup, build: Current) -> None:
    """Put a deleted group back."""
    build.atlas.groups.restore(f"@{question.id}")
